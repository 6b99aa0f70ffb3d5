package process

import "syscall"

// MachineBytes returns the machine's memory, whatever a container may use of it.
func MachineBytes() int64 {
	var info syscall.Sysinfo_t
	_ = syscall.Sysinfo(&info) // fails only on a bad argument
	return int64(info.Totalram) * int64(info.Unit)
}
