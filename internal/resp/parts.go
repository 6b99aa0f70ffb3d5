package resp

// BulkParts writes one byte string that is held in two parts. It reports whether
// anybody will read more, so that it can serve as a visitor. It may read, but never
// sends, the parts' spare capacity.
func (w *Writer) BulkParts(first, second []byte) bool {
	// Short parts are copied as whole words, which is several times as fast as a
	// call to copy each. What overshoots is overwritten, or lies past the end.
	const short, room = 16, 48
	start := len(w.Buf)
	if max(len(first), len(second)) > short || min(cap(first), cap(second)) < short ||
		cap(w.Buf)-start < room || start >= drainBytes {
		return w.longBulkParts(first, second)
	}
	out, size, at := (*[room]byte)(w.Buf[start:start+room]), byte(len(first)+len(second)), 2
	if out[0], out[1] = '$', '0'+size; size >= 10 {
		out[1], out[2], at = '0'+size/10, '0'+size%10, 3
	}
	out[at], out[at+1] = '\r', '\n'
	head, tail := [short]byte(first[:short]), [short]byte(second[:short])
	*(*[short]byte)(out[at+2:]) = head
	at += 2 + len(first)
	*(*[short]byte)(out[at:]) = tail
	at += len(second)
	out[at], out[at+1] = '\r', '\n'
	w.Buf = w.Buf[:start+at+2]
	return !w.abandoned
}

func (w *Writer) longBulkParts(first, second []byte) bool {
	buf := appendHeader(w.Buf, '$', int64(len(first)+len(second)))
	if len(first) > 0 {
		buf = append(buf, first...)
	}
	for len(second) > drainBytes && w.Drain != nil && !w.abandoned {
		w.Buf, second = append(buf, second[:drainBytes]...), second[drainBytes:]
		w.spill()
		buf = w.Buf
	}
	if !w.abandoned {
		w.Buf = append(append(buf, second...), '\r', '\n')
		w.spill()
	}
	return !w.abandoned
}
