package resp

// BulkParts writes one byte string that is held in two parts. It reports whether
// anybody will read more, so that it can serve as a visitor.
func (w *Writer) BulkParts(first, second []byte) bool {
	buf := appendHeader(w.Buf, '$', int64(len(first)+len(second)))
	if len(first) > 0 {
		buf = append(buf, first...)
	}
	for len(second) > drainBytes && w.Drain != nil && !w.abandoned {
		w.Buf, second = append(buf, second[:drainBytes]...), second[drainBytes:]
		w.spill()
		buf = w.Buf
	}
	w.Buf = append(append(buf, second...), '\r', '\n')
	w.spill()
	return !w.abandoned
}
