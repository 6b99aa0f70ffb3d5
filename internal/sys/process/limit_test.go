package process

import (
	"testing"
	"testing/fstest"
)

func TestMemoryLimitIsTheLeastOfTheGroups(t *testing.T) {
	const groups, mount = "proc/self/cgroup", "sys/fs/cgroup/"
	for name, c := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"no groups":    {nil, 0},
		"no limit":     {map[string]string{groups: "0::/\n", mount + "memory.max": "max\n"}, 0},
		"a container":  {map[string]string{groups: "0::/\n", mount + "memory.max": "5000\n"}, 5000},
		"a service":    {map[string]string{groups: "0::/a/b\n", mount + "a/b/memory.max": "7000\n", mount + "a/memory.max": "6000\n"}, 6000},
		"1, no limit":  {map[string]string{groups: "4:memory:/\n", mount + "memory/memory.limit_in_bytes": "9223372036854771712\n"}, 0},
		"1, contained": {map[string]string{groups: "5:cpu:/x\n4:blkio,memory:/docker/x\n0::/\n", mount + "memory/memory.limit_in_bytes": "4000\n"}, 4000},
	} {
		root := fstest.MapFS{}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := memoryLimitIn(root); got != c.want {
			t.Errorf("%s: got %d", name, got)
		}
	}
}
