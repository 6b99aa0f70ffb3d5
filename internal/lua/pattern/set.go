package pattern

// A byteSet has a bit for each byte.
type byteSet [4]uint64

func (s *byteSet) has(b byte) bool { return s[b>>6]>>(b&63)&1 != 0 }

func (s *byteSet) addRange(low, high byte) {
	for b := int(low); b <= int(high); b++ {
		s[b>>6] |= 1 << (b & 63)
	}
}

func (s *byteSet) include(other *byteSet) {
	for i := range s {
		s[i] |= other[i]
	}
}

func (s *byteSet) complement() byteSet { return byteSet{^s[0], ^s[1], ^s[2], ^s[3]} }

// classRanges gives each class of the C locale as pairs of first and last byte.
var classRanges = map[byte]string{
	'a': "AZaz", 'c': "\x00\x1f\x7f\x7f", 'd': "09", 'l': "az", 'p': "!/:@[`{~",
	's': "\t\r  ", 'u': "AZ", 'w': "09AZaz", 'x': "09AFaf", 'z': "\x00\x00",
}

var anyByte = new(byteSet).complement()

// What each byte matches by itself, and after a "%".
var literals, escapes = func() (literals, escapes [256]byteSet) {
	for b := range literals {
		literals[b].addRange(byte(b), byte(b))
	}
	escapes = literals
	for letter, ranges := range classRanges {
		var set byteSet
		for i := 0; i < len(ranges); i += 2 {
			set.addRange(ranges[i], ranges[i+1])
		}
		escapes[letter], escapes[letter-'a'+'A'] = set, set.complement()
	}
	return literals, escapes
}()
