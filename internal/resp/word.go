package resp

// Is reports whether arg is word, which is in lower case, in any letter case.
func Is(arg []byte, word string) bool {
	if len(arg) != len(word) {
		return false
	}
	for i, b := range arg {
		if b-'A' < 26 {
			b += 'a' - 'A'
		}
		if b != word[i] {
			return false
		}
	}
	return true
}

// MaxEchoBytes is how much of a bad argument an error repeats.
const MaxEchoBytes = 128

// Clip returns at most the first sizeBytes of arg.
func Clip(arg []byte, sizeBytes int) []byte { return arg[:min(len(arg), sizeBytes)] }
