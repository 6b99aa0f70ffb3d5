package process

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

// MemoryLimitBytes returns the memory past which the kernel ends the process: the least
// limit of its control group and those above it. It is 0 if there is none; only Linux has them.
func MemoryLimitBytes() int64 { return memoryLimitIn(os.DirFS("/")) }

// unlimitedBytes is below what version 1 of control groups shows for no limit.
const unlimitedBytes = 1 << 62

func memoryLimitIn(root fs.FS) int64 {
	least := int64(unlimitedBytes)
	groups, _ := fs.ReadFile(root, "proc/self/cgroup") // without it there is no group
	for line := range strings.Lines(string(groups)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		mount, file := "sys/fs/cgroup", "memory.max"
		if slices.Contains(strings.Split(controllers, ","), "memory") {
			mount, file = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
		} else if controllers != "" {
			continue
		}
		// A container may have its own group mounted as the root, whatever its name outside.
		for group, more := path.Clean("/"+group), true; more; group, more = path.Dir(group), group != "/" {
			text, _ := fs.ReadFile(root, path.Join(mount, group, file))
			if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
				least = min(least, limit)
			}
		}
	}
	if least == unlimitedBytes {
		return 0
	}
	return least
}
