//go:build !linux && !darwin

package vfs

import "errors"

func (*diskFile) allocate(_, _ int64) error { return errors.ErrUnsupported }
