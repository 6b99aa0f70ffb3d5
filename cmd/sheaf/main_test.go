package main

import (
	"os"
	"os/exec"
	"testing"
)

// asSheaf is set in the environment of every child of the tests. It makes the test
// binary, os.Args[0], behave as sheaf itself.
const asSheaf = "SHEAF_TEST_AS_BINARY"

func TestMain(m *testing.M) {
	if os.Getenv(asSheaf) != "" {
		main()
		return
	}
	os.Setenv(asSheaf, "1")
	os.Exit(m.Run())
}

// runSheaf runs the binary to its end, and returns all that it printed and its exit status.
func runSheaf(t *testing.T, args ...string) (output string, status int) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	text, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return string(text), cmd.ProcessState.ExitCode()
}
