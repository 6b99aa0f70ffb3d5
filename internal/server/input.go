package server

const (
	// The buffer starts small, since most clients idle, and doubles up to
	// busyInputBytes while reads keep filling it. It grows further only to hold
	// what has really arrived.
	minInputBytes  = 2 << 10
	busyInputBytes = 64 << 10
	// calmBatches of little use in a row shrink it again.
	calmBatches = 16
)

// An input is a connection's read buffer. Commands' arguments point into it, so
// only tidy, between batches, ever overwrites what has been read.
type input struct {
	buf   []byte
	start int // where the unparsed bytes begin
	fresh int // bytes read since takeFresh
	calm  int
}

func (in *input) pending() []byte { return in.buf[in.start:] }

func (in *input) consume(n int) { in.start += n }

// room returns where to read to.
func (in *input) room() []byte {
	if len(in.buf) == cap(in.buf) {
		in.moveTo(max(2*len(in.pending()), min(2*cap(in.buf), busyInputBytes), minInputBytes))
	}
	return in.buf[len(in.buf):min(cap(in.buf), len(in.buf)+4*busyInputBytes)]
}

func (in *input) filled(n int) {
	in.buf = in.buf[:len(in.buf)+n]
	in.fresh += n
}

func (in *input) takeFresh() (n int) {
	n, in.fresh = in.fresh, 0
	return n
}

func (in *input) moveTo(capacity int) {
	in.buf, in.start = append(make([]byte, 0, capacity), in.pending()...), 0
}

// tidy drops what has been parsed, and reports whether it let go of the buffer.
func (in *input) tidy() (replaced bool) {
	used, left, capacity := len(in.buf), len(in.pending()), cap(in.buf)
	if in.calm++; used > capacity/4 {
		in.calm = 0
	}
	switch {
	case in.start == 0:
		return false
	case capacity > busyInputBytes && left <= busyInputBytes/2:
		in.moveTo(busyInputBytes)
	case used == capacity && capacity < busyInputBytes:
		in.moveTo(2 * capacity)
	case in.calm >= calmBatches && capacity > minInputBytes:
		in.moveTo(max(2*used, minInputBytes))
	default:
		in.buf, in.start = append(in.buf[:0], in.pending()...), 0
		return false
	}
	return true
}
