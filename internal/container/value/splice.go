package value

// Splice replaces the packed bytes from start to end with room for n others,
// which have no particular content, and returns all the packed bytes.
func (v *Value) Splice(start, end, n int) []byte {
	packed := v.Packed()
	size := len(packed) + n - (end - start)
	switch {
	case size > len(packed):
		grown := v.Resize(size)
		copy(grown[start+n:], packed[end:])
		return grown
	case size < len(packed):
		copy(packed[start+n:], packed[end:])
		return v.Resize(size)
	}
	return packed
}
