package group_test

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var plant = flag.Bool("plant", false, "check that the simulation catches faults that are planted in a copy of the code")

func TestTheSimulationCatchesPlantedFaults(t *testing.T) {
	if !*plant {
		t.Skip("it compiles the package again for each fault; run it with -plant")
	}
	for name, fault := range map[string]struct{ file, right, wrong string }{
		"a reply before the majority has synced": {"consensus.go", "r.noteCommit(n.commit,", "r.noteCommit(n.last,"},
		"a follower that answers before its sync": {
			"writer.go", "if err := n.append(vote, entries); err != nil {",
			"n.withRaft(func() { responses = slices.DeleteFunc(responses, func(m *pb.Message) bool { early := m.GetTo() != n.id; " +
				"if early { n.respond([]*pb.Message{m}) }; return early }) }); if err := n.append(vote, entries); err != nil {",
		},
		"a read without the lease":              {"sink.go", "return s.node.confirm(r, cancel)", "return nil"},
		"a deposed leader that does not reload": {"applier.go", "if r.passed.Load() < r.changed.Load() {", "if false {"},
	} {
		t.Run(name, func(t *testing.T) {
			source, err := os.ReadFile(fault.file)
			if err != nil || !strings.Contains(string(source), fault.right) {
				t.Fatalf("%s no longer has the place for this fault: %v", fault.file, err)
			}
			text := strings.Replace(string(source), fault.right, fault.wrong, 1)
			changed, overlay := filepath.Join(t.TempDir(), fault.file), filepath.Join(t.TempDir(), "overlay.json")
			replacements, _ := json.Marshal(map[string]any{"Replace": map[string]string{fault.file: changed}})
			for path, content := range map[string][]byte{changed: []byte(text), overlay: replacements} {
				if err := os.WriteFile(path, content, 0o600); err != nil {
					t.Fatal(err)
				}
			}
			output, _ := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet", "off", "-failfast",
				"-run", "^TestSimulation$", ".", "-seeds", "400").CombinedOutput()
			caught := regexp.MustCompile(`--- FAIL: TestSimulation/(\d+).*\n\s*(.{0,150})`).FindSubmatch(output)
			if caught == nil {
				t.Fatalf("it was not caught:\n%.2000s", output)
			}
			t.Logf("seed %s: %s", caught[1], caught[2])
		})
	}
}
