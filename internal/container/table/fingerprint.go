package table

// A Fingerprint is the top FingerprintBytes of a key's hash: a short way to
// refer to a long key. It means nothing outside this process, and among a
// million keys two may well share one.
type Fingerprint uint64

// FingerprintBytes is the width of a Fingerprint.
const FingerprintBytes = 5

const fingerprintShift = 64 - 8*FingerprintBytes

// FingerprintOf returns the fingerprint of key.
func FingerprintOf(key []byte) Fingerprint { return Fingerprint(hashOf(key) >> fingerprintShift) }

// FindFingerprint returns a key that has the fingerprint f and whose value is
// accepted.
func (t *Table) FindFingerprint(f Fingerprint, accept func(value []byte) bool) (key []byte, found bool) {
	hash := uint64(f) << fingerprintShift
	s := t.segmentAt(hash)
	if s == nil {
		return nil, false
	}
	lastTag := s.tag(hash | (1<<fingerprintShift - 1))
	for i := s.seek(s.tag(hash)); ; i++ {
		of := s.slots[i]
		if of == vacant && i < s.home(lastTag) {
			continue
		}
		if of == vacant || of&tagMask > lastTag {
			return nil, false
		}
		it := s.item(of)
		key, value, _ := parseRecord(it.record)
		if Fingerprint(it.exactHash()>>fingerprintShift) == f && accept(value) {
			return key, true
		}
	}
}
