package process

import "golang.org/x/sys/unix"

// MachineBytes returns the machine's memory.
func MachineBytes() int64 {
	sizeBytes, _ := unix.SysctlUint64("hw.memsize") // 0 if it fails
	return int64(sizeBytes)
}
