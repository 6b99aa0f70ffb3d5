package str

import (
	"bytes"
	"testing"

	"github.com/sheafdb/sheaf/internal/container/value"
)

func TestOnlyAViewOfMostOfAStringMakesAWriteCopyIt(t *testing.T) {
	const size = 1 << 20
	for until, copies := range map[int64]bool{size / 10: false, size: true} {
		s := Of(new(value.Value))
		s.Set(bytes.Repeat([]byte("a"), size))
		before := &s.Bytes()[0]
		part, pinnedBytes := s.View(1, until)
		content := s.Edit(0)
		clear(content)
		if int64(bytes.Count(part, []byte("a"))) != until-1 || pinnedBytes < until-1 {
			t.Errorf("a view up to %d saw the write, or pins only %d bytes", until, pinnedBytes)
		}
		if copied := &content[0] != before; copied != copies {
			t.Errorf("after a view up to %d, a write copied the string: %v", until, copied)
		}
	}
}
