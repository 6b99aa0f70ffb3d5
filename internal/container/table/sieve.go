package table

// A Sieve spares most of the searches for a repeat while a few hundred keys are
// packed into one block. The zero Sieve has seen nothing.
type Sieve [128]uint64

// MayRepeat notes key, and reports false only if it had not been noted before.
func (s *Sieve) MayRepeat(key []byte) bool {
	hash := hashOf(key)
	word, mask := &s[hash>>57], uint64(1)<<(hash&63)|uint64(1)<<(hash>>6&63)
	seen := *word&mask == mask
	*word |= mask
	return seen
}
