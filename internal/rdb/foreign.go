package rdb

// This file reads past what Sheaf has no counterpart for.

// moduleValue skips a module's data and returns the name of its type, which is
// held in the top 54 bits of its first number.
func (s *source) moduleValue() string {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	var name [9]byte
	id := s.length()
	for i := range name {
		name[i] = alphabet[id>>(58-6*i)&63]
	}
	s.skipModuleFields()
	return string(name[:])
}

// skipModuleFields skips fields that each say what they are.
func (s *source) skipModuleFields() {
	const end, signedNumber, unsignedNumber, float, double, text = 0, 1, 2, 3, 4, 5
	for {
		switch tag := s.length(); tag {
		case end:
			return
		case signedNumber, unsignedNumber:
			s.length()
		case float:
			s.take(4)
		case double:
			s.take(8)
		case text:
			s.string()
		default:
			s.failf("a module's data has a field of the unknown kind %d", tag)
		}
	}
}

// skipKeyMetadata skips what modules have attached to the next key.
func (v *Value) skipKeyMetadata() {
	v.times(func() {
		v.take(4) // the class
		v.skipModuleFields()
	})
	v.omit("what a module has attached to a key")
}

// skipArray skips Redis 8.8's sparse array: a count, perhaps the place of the next
// insertion, and for each element its index, a tag and its content.
func (s *source) skipArray() {
	const text, integer, double, shortText = 0, 1, 2, 3
	count := s.length()
	if s.length() != 0 {
		s.length()
	}
	for ; count > 0 && s.err == nil; count-- {
		s.length()
		switch tag := s.length(); tag {
		case text, shortText:
			s.string()
		case integer, double:
			s.take(8)
		default:
			s.failf("an array has an element of the unknown kind %d", tag)
		}
	}
}
