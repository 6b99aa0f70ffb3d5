package group_test

import (
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/sim"
)

var writeFixture = flag.Bool("write-fixture", false, "write the fixture of the current format version, if there is none")

// firstFormat is the first version that has groups.
const firstFormat = 2

// Each directory under testdata holds the files of a group's members, as a version of the
// format first had them. They are never written again: a failure here means that somebody's
// group would no longer start.
func TestStoredGroupsStillStart(t *testing.T) {
	if *writeFixture {
		makeFixture(t, fmt.Sprint("testdata/format-", journal.FormatVersion))
	}
	for version := firstFormat; version <= journal.FormatVersion; version++ {
		sim.Run(t, 1, func(t *testing.T, w *sim.World) {
			g := &rig{World: w, t: t}
			for i := range 2 {
				m := g.add(addrOf(i))
				copyFiles(t, vfs.Disk{}, fmt.Sprintf("testdata/format-%d/%c", version, 'a'+i), m.Disk(), sim.Dir)
				m.Start()
			}
			leader, _ := g.settle()
			g.expect(leader, "LRANGE jobs 0 -1", `["in-the-snapshot" "in-the-log"]`)
			g.expect(leader, "SMEMBERS tags", `["after-a-failover"]`)
			if users := leader.Do("ACL", "USERS"); !regexp.MustCompile(`"default" "worker"`).MatchString(users) {
				t.Errorf("the users are %s", users)
			}
			g.checkDigests()
		}, nil)
	}
}

func makeFixture(t *testing.T, dir string) {
	if _, err := os.Stat(dir); err == nil {
		return
	}
	withGroup(t, func(g *rig, leader *sim.Machine, _ []*sim.Machine) {
		g.expect(leader, "RPUSH jobs in-the-snapshot", ":1")
		g.expect(leader, "ACL SETUSER worker on nopass ~jobs +lpop", "+OK")
		g.checkDigests()
		for _, m := range g.members {
			g.save(m)
		}
		g.expect(leader, "RPUSH jobs in-the-log", ":2")
		g.expect(leader, "FAILOVER", "+OK")
		leader, _ = g.settle()
		g.expect(leader, "SADD tags after-a-failover", ":1")
		g.expect(leader, "GROUP REMOVE "+addrOf(2), "+OK")
		g.members = g.members[:2]
		g.checkDigests()
		for i, m := range g.members {
			if err := m.Stop(); err != nil {
				t.Error(err)
			}
			copyFiles(t, m.Disk(), sim.Dir, vfs.Disk{}, fmt.Sprintf("%s/%c", dir, 'a'+i))
		}
	})
}

func copyFiles(t *testing.T, from vfs.FS, fromDir string, to vfs.FS, toDir string) {
	t.Helper()
	names, err := from.List(fromDir)
	if err == nil {
		err = to.MakeDir(toDir)
	}
	for i := 0; err == nil && i < len(names); i++ {
		path := filepath.Join(toDir, names[i])
		err = vfs.WriteFile(to, path, path+".tmp", func(out io.Writer) error {
			file, err := from.Open(filepath.Join(fromDir, names[i]))
			if err != nil {
				return err
			}
			defer file.Close()
			_, err = io.Copy(out, io.NewSectionReader(file, 0, 1<<20))
			return err
		})
	}
	if err != nil {
		t.Fatal(err)
	}
}
