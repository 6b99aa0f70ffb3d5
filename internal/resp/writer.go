package resp

import "strconv"

// drainBytes is how much a streaming Writer gathers before it drains.
const drainBytes = 48 << 10

// A Writer appends replies to Buf. Types that RESP2 lacks are written as Redis
// writes them to a RESP2 client.
type Writer struct {
	Buf   []byte
	RESP3 bool
	// Drain, if set, is called whenever Buf has grown large, and must empty it.
	// It returns false if nobody will read the rest.
	Drain func() bool

	abandoned bool
}

// Abandoned reports that the reader of a streamed reply is gone, so a long loop
// may stop.
func (w *Writer) Abandoned() bool { return w.abandoned }

func (w *Writer) spill() {
	if len(w.Buf) >= drainBytes && w.Drain != nil && !w.Drain() {
		w.abandoned = true
	}
}

func appendHeader(buf []byte, kind byte, n int64) []byte {
	switch {
	case uint64(n) < 10:
		return append(buf, kind, '0'+byte(n), '\r', '\n')
	case uint64(n) < 100:
		return append(buf, kind, '0'+byte(n)/10, '0'+byte(n)%10, '\r', '\n')
	}
	return append(strconv.AppendInt(append(buf, kind), n, 10), '\r', '\n')
}

// line writes a one-line reply. Line breaks become spaces, so that a user's
// bytes cannot end it early.
func (w *Writer) line(kind byte, text string) {
	start := len(w.Buf) + 1
	w.Buf = append(append(w.Buf, kind), text...)
	for i, b := range w.Buf[start:] {
		if b == '\r' || b == '\n' {
			w.Buf[start+i] = ' '
		}
	}
	w.Buf = append(w.Buf, '\r', '\n')
}

// OK writes the status OK.
func (w *Writer) OK() { w.Buf = append(w.Buf, "+OK\r\n"...) }

// Status writes a simple string.
func (w *Writer) Status(text string) { w.line('+', text) }

// Error writes an error, whose text starts with its code.
func (w *Writer) Error(text string) { w.line('-', text) }

// Int writes an integer.
func (w *Writer) Int(n int64) { w.Buf = appendHeader(w.Buf, ':', n) }

// Flag writes the integer 1 or 0.
func (w *Writer) Flag(b bool) {
	digit := byte('0')
	if b {
		digit = '1'
	}
	w.Buf = append(w.Buf, ':', digit, '\r', '\n')
}

// Bool writes a boolean.
func (w *Writer) Bool(b bool) {
	switch {
	case !w.RESP3:
		w.Flag(b)
	case b:
		w.Buf = append(w.Buf, "#t\r\n"...)
	default:
		w.Buf = append(w.Buf, "#f\r\n"...)
	}
}

// Bulk writes a byte string.
func (w *Writer) Bulk(b []byte) {
	if len(b) > drainBytes && w.Drain != nil {
		w.longBulk(b)
		return
	}
	w.Buf = append(append(appendHeader(w.Buf, '$', int64(len(b))), b...), '\r', '\n')
	w.spill()
}

func (w *Writer) longBulk(b []byte) {
	w.Buf = appendHeader(w.Buf, '$', int64(len(b)))
	for len(b) > 0 && !w.abandoned {
		n := min(len(b), drainBytes)
		w.Buf, b = append(w.Buf, b[:n]...), b[n:]
		w.spill()
	}
	w.Buf = append(w.Buf, '\r', '\n')
}

// String writes a byte string.
func (w *Writer) String(s string) {
	w.Buf = append(append(appendHeader(w.Buf, '$', int64(len(s))), s...), '\r', '\n')
	w.spill()
}

// Strings writes an array of byte strings.
func (w *Writer) Strings(items ...string) {
	w.Array(int64(len(items)))
	for _, item := range items {
		w.String(item)
	}
}

// Bulks writes an array of byte strings.
func (w *Writer) Bulks(items [][]byte) {
	w.Array(int64(len(items)))
	for _, item := range items {
		w.Bulk(item)
	}
}

// Float writes a double.
func (w *Writer) Float(f float64) {
	if w.RESP3 {
		w.Buf = append(AppendFloat(append(w.Buf, ','), f), '\r', '\n')
		return
	}
	var scratch [32]byte
	text := AppendFloat(scratch[:0], f)
	w.Buf = append(append(appendHeader(w.Buf, '$', int64(len(text))), text...), '\r', '\n')
}

// Verbatim writes text for people to read, in a three-letter format such as txt.
func (w *Writer) Verbatim(format, text string) {
	if !w.RESP3 {
		w.String(text)
		return
	}
	w.Buf = append(append(appendHeader(w.Buf, '=', int64(len(format)+1+len(text))), format...), ':')
	w.Buf = append(append(w.Buf, text...), '\r', '\n')
}

// BigNumber writes an integer of any size, given in decimal.
func (w *Writer) BigNumber(digits string) {
	if w.RESP3 {
		w.line('(', digits)
	} else {
		w.String(digits)
	}
}

// Null writes a missing string.
func (w *Writer) Null() { w.null("$-1\r\n") }

// NullArray writes a missing array.
func (w *Writer) NullArray() { w.null("*-1\r\n") }

func (w *Writer) null(resp2 string) {
	if w.RESP3 {
		resp2 = "_\r\n"
	}
	w.Buf = append(w.Buf, resp2...)
}

// Array starts an array of n replies.
func (w *Writer) Array(n int64) { w.Buf = appendHeader(w.Buf, '*', n) }

// Set starts a set of n replies.
func (w *Writer) Set(n int64) { w.aggregate('~', n, n) }

// Map starts a map of n pairs.
func (w *Writer) Map(n int64) { w.aggregate('%', n, 2*n) }

// Push starts an out-of-band message of n replies.
func (w *Writer) Push(n int64) { w.aggregate('>', n, n) }

func (w *Writer) aggregate(kind byte, n, resp2Length int64) {
	if !w.RESP3 {
		kind, n = '*', resp2Length
	}
	w.Buf = appendHeader(w.Buf, kind, n)
}
