package bitmap

// A Field is an integer at any bit offset, most significant bit first. It is 1
// to 64 bits wide if signed, and 1 to 63 if not, so that it fits an int64.
type Field struct {
	Offset int64
	Bits   uint8
	Signed bool
}

// Overflow says what becomes of a number that doesn't fit its field.
type Overflow uint8

// The ways to overflow.
const (
	Wrap     Overflow = iota // keep the low bits
	Saturate                 // take the nearest number that fits
	Fail                     // leave the field as it is
)

// EndBytes returns the length of the shortest string that holds the field.
func (f Field) EndBytes() int64 { return (f.Offset + int64(f.Bits) + 7) / 8 }

// Get reads the field.
func (f Field) Get(b []byte) int64 {
	var n int64
	for at, end := f.Offset, f.Offset+int64(f.Bits); at < end; {
		width, shift := piece(at, end)
		n <<= width
		if at/8 < int64(len(b)) {
			n |= int64(b[at/8]>>shift) & (1<<width - 1)
		}
		at += width
	}
	return f.wrap(n)
}

// Set writes the low bits of n to the field.
func (f Field) Set(b []byte, n int64) {
	for at, end := f.Offset, f.Offset+int64(f.Bits); at < end; {
		width, shift := piece(at, end)
		mask := byte(1<<width-1) << shift
		b[at/8] = b[at/8]&^mask | byte(n>>(end-at-width))<<shift&mask
		at += width
	}
}

// piece returns how many of the bits from at up to end lie in one byte, and how
// far above that byte's lowest bit.
func piece(at, end int64) (width, shift int64) {
	width = min(8-at%8, end-at)
	return width, 8 - at%8 - width
}

func (f Field) wrap(n int64) int64 {
	unused := 64 - f.Bits
	if f.Signed {
		return n << unused >> unused
	}
	return int64(uint64(n) << unused >> unused)
}

// Fit returns what the field holds after being set to n, or false if that fails.
// As in Redis, an unsigned field takes a negative n for a very large one.
func (f Field) Fit(n int64, overflow Overflow) (int64, bool) {
	return f.confine(n, f.wrap(n) == n, n >= 0 || !f.Signed, overflow)
}

// Add returns what the field holds after delta is added to its value old, or
// false if that fails.
func (f Field) Add(old, delta int64, overflow Overflow) (int64, bool) {
	sum := old + delta
	return f.confine(sum, f.wrap(sum) == sum && (sum < old) == (delta < 0), delta > 0, overflow)
}

func (f Field) confine(n int64, fits, tooHigh bool, overflow Overflow) (int64, bool) {
	if fits || overflow != Saturate {
		return f.wrap(n), fits || overflow == Wrap
	}
	lowest, highest := int64(0), int64(1)<<f.Bits-1
	if f.Signed {
		lowest = -1 << (f.Bits - 1)
		highest = ^lowest
	}
	if tooHigh {
		return highest, true
	}
	return lowest, true
}
