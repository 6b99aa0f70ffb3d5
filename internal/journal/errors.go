package journal

import (
	"errors"
	"fmt"
	"io/fs"
)

var (
	// ErrDamaged matches every *Damage.
	ErrDamaged = errors.New("stored data is damaged")
	// ErrNewerFormat means that a file was written by a later version of Sheaf.
	ErrNewerFormat = errors.New("newer format")
	// ErrUnsuited marks an error from a Loader that is the fault of its settings, not of the data.
	ErrUnsuited = errors.New("the settings do not suit the stored data")
	// ErrUnwritable matches every refusal from Log.Admit.
	ErrUnwritable = errors.New("the log cannot be written")
	// ErrClosed and ErrCanceled end a wait for a record that has not landed.
	ErrClosed   = errors.New("the log was closed before the write reached it")
	ErrCanceled = errors.New("gave up waiting for the log")

	errOff      = errors.New("the log is off")
	errDetached = errors.New("the log is still being turned on")
)

// Damage is a fault in data that had reached the disk.
type Damage struct {
	Path   string
	Offset int64
	Reason string
}

func (d *Damage) Error() string {
	return fmt.Sprintf("%s is damaged at offset %d: %s", d.Path, d.Offset, d.Reason)
}

// Is makes a Damage match ErrDamaged.
func (d *Damage) Is(target error) bool { return target == ErrDamaged }

// A refusal is the reply to a write while the log cannot take it.
type refusal struct{ cause error }

// Error has Redis's words, and keeps the server's paths from its clients.
func (r *refusal) Error() string {
	cause := r.cause
	if inFile, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = inFile.Err
	}
	return "MISCONF Errors writing to the AOF file: " + cause.Error()
}

func (r *refusal) Unwrap() []error { return []error{ErrUnwritable, r.cause} }
