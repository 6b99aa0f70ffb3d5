package journal

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
)

// mend makes the directory hold exactly what was recovered, durably, so that it
// can be written to. A crash at any point leaves the same data to recover.
func (c *recovery) mend() error {
	for len(c.Torn) > 0 {
		if err := c.setAside(c.Torn[0]); err != nil {
			return err
		}
		c.Torn = c.Torn[1:]
	}
	// The last process may have died before it synced a name that was just relied on.
	if err := c.fs.SyncDir(c.path); err != nil {
		return err
	}
	for _, s := range c.replayed {
		if err := c.finishReplayed(s); err != nil {
			return err
		}
	}
	return c.removeAll(func(name fileName) bool {
		return name.number < c.base || name.isDraft() || slices.Contains(c.unreached, name)
	})
}

func (c *recovery) setAside(tail Tail) error {
	file, err := c.fs.Edit(tail.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	// On a full disk, the room that the segment had reserved makes room for the copy.
	if err := file.Truncate(tail.Offset + tail.Bytes); err != nil {
		return err
	}
	path, err := c.unusedPath(fmt.Sprintf("%s.torn-at-%d", filepath.Base(tail.Path), tail.Offset))
	if err != nil {
		return err
	}
	if err := c.copyOut(path, io.NewSectionReader(file, tail.Offset, tail.Bytes)); err != nil {
		return err
	}
	c.logger.Warn("set aside the torn tail of the log, which a crash left incomplete",
		"file", tail.Path, "offset", tail.Offset, "bytes", tail.Bytes, "copy", path)
	return nil
}

// finishReplayed finishes a replayed segment. What it had not claimed is written
// again first: after a failed sync the kernel may go on showing pages that it
// will never write.
func (c *recovery) finishReplayed(s *segment) (err error) {
	if s.file, err = c.fs.Edit(c.pathOf(s.name)); err != nil {
		return err
	}
	size, err := s.file.Size()
	if err == nil && (size != s.end || s.synced != s.end) {
		from := max(s.synced, headerBytes)
		if _, err = io.Copy(io.NewOffsetWriter(s.file, from), io.NewSectionReader(s.file, from, s.end-from)); err == nil {
			return s.finish()
		}
	}
	s.file.Close()
	return err
}
