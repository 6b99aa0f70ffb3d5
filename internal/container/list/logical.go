package list

import "github.com/sheafdb/sheaf/internal/codec"

// EncodeLogical is Encode without what tells of the layout, so that equal lists
// write equal bytes. Nothing reads them back.
func (l List) EncodeLogical(w *codec.Writer) {
	w.Uint(uint64(l.Len()))
	var element []byte
	l.drainBlocks(func(b block, _, _ int) bool {
		b.each(func(rest []byte, tries uint32) bool {
			element = append(append(element[:0], b.prefix()...), rest...)
			w.Bytes(element).Uint(uint64(tries))
			return true
		})
		return true
	})
	l.pending().encode(w)
}

func (l List) drainBlocks(visit func(b block, first, count int) bool) {
	if g, count := l.large(), l.Len(); count > 0 && g != nil {
		g.drain(0, count, visit)
	} else if count > 0 {
		visit(l.packed(), 0, int(count))
	}
}
