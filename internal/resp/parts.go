package resp

import "slices"

// These write byte strings that are held in two parts. All report whether anybody
// will read more, so that they can serve as visitors.

// BulkParts writes one byte string.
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
	if !w.abandoned {
		w.Buf = append(append(buf, second...), '\r', '\n')
		w.spill()
	}
	return !w.abandoned
}

// BulkRun writes a byte string for each of lengths: prefix, and then that many more
// bytes of rests. It may read, but never sends, the spare capacity of rests.
func (w *Writer) BulkRun(prefix, lengths, rests []byte) bool {
	// Short parts are copied as whole words, which is several times as fast as a
	// call to copy each. What overshoots is overwritten, or lies past the end.
	const word = 16
	var room [4 * word]byte
	head, headFor := room[:0], -1 // the header and the prefix, for rests of that length
	buf := w.Buf
	for _, length := range lengths {
		size := int(length)
		if size != headFor {
			head, headFor = append(appendHeader(room[:0], '$', int64(len(prefix)+size)), prefix...), size
		}
		if max(len(head), size) > word || cap(rests) < word {
			buf = append(append(append(buf, head...), rests[:size]...), '\r', '\n')
		} else {
			buf = slices.Grow(buf, 3*word)
			out, rest := (*[3 * word]byte)(buf[len(buf):cap(buf)]), [word]byte(rests[:word])
			*(*[word]byte)(out[:]) = [word]byte(room[:])
			*(*[word]byte)(out[len(head):]) = rest
			end := len(head) + size
			out[end], out[end+1] = '\r', '\n'
			buf = buf[:len(buf)+end+2]
		}
		rests = rests[size:]
	}
	if !w.abandoned {
		w.Buf = buf
		w.spill()
	}
	return !w.abandoned
}

// BulkRow is BulkRun for rests that all have one length, which is positive.
func (w *Writer) BulkRow(prefix []byte, length int, rests []byte) bool {
	const word = 16
	var room [4 * word]byte
	head, buf := append(appendHeader(room[:0], '$', int64(len(prefix)+length)), prefix...), w.Buf
	if count := min(len(rests), cap(rests)-word+length) / length; max(len(head), length) <= word && count > 0 {
		each, end := len(head)+length+2, len(buf)
		buf = slices.Grow(buf, count*each+3*word)
		first, restAt, crlfAt := [word]byte(room[:]), len(head), each-2
		for from := 0; from < count*length; from, end = from+length, end+each {
			out := (*[3 * word]byte)(buf[end : end+3*word : end+3*word])
			*(*[word]byte)(out[:]) = first
			*(*[word]byte)(out[restAt : restAt+word : restAt+word]) = [word]byte(rests[from : from+word : from+word])
			*(*[2]byte)(out[crlfAt : crlfAt+2 : crlfAt+2]) = [2]byte{'\r', '\n'}
		}
		buf, rests = buf[:end], rests[count*length:]
	}
	for ; len(rests) > 0; rests = rests[length:] {
		buf = append(append(append(buf, head...), rests[:length]...), '\r', '\n')
	}
	if !w.abandoned {
		w.Buf = buf
		w.spill()
	}
	return !w.abandoned
}
