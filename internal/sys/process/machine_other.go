//go:build !linux && !darwin

package process

// MachineBytes returns 0, for unknown.
func MachineBytes() int64 { return 0 }
