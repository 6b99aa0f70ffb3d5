// Package glob matches byte strings against Redis's patterns: * for any run of
// bytes, ? for one, [a-z] and [^a-z] for classes, and \ to escape. No pattern is
// invalid, and a slash is an ordinary byte.
package glob

import "github.com/sheafdb/sheaf/internal/sys/pace"

// maxStars is where Redis stops following a pattern, and says that it does not match.
const maxStars = 1000

// Match reports whether pattern matches all of text. It takes at most
// len(pattern) × len(text) steps: every token but * stands for exactly one byte,
// so only the latest * ever needs another try.
func Match[P, T ~string | ~[]byte](pattern P, text T) bool {
	var pacer pace.Pacer
	p, t := 0, 0
	afterStar, retryAt, stars := -1, 0, 0
	for t < len(text) {
		if p < len(pattern) {
			if pattern[p] == '*' {
				if p++; p == len(pattern) {
					return true
				}
				if pattern[p] != '*' {
					if stars++; stars > maxStars {
						return false
					}
				}
				afterStar, retryAt = p, t
				continue
			}
			if next, ok := matchToken(pattern, p, text[t]); ok {
				p, t = next, t+1
				continue
			}
		}
		if afterStar < 0 {
			return false
		}
		pacer.Step(1 + p - afterStar)
		retryAt++
		p, t = afterStar, retryAt
	}
	for p < len(pattern) && pattern[p] == '*' {
		p++
	}
	return p == len(pattern)
}

// matchToken matches the token at pattern[p] against b, and returns where the
// next token starts.
func matchToken[P ~string | ~[]byte](pattern P, p int, b byte) (next int, ok bool) {
	switch pattern[p] {
	case '?':
		return p + 1, true
	case '[':
		return matchClass(pattern, p+1, b)
	case '\\':
		if p+1 < len(pattern) {
			p++
		}
	}
	return p + 1, pattern[p] == b
}

// matchClass matches a class whose content starts at pattern[p]. One that is
// never closed runs to the end of the pattern.
func matchClass[P ~string | ~[]byte](pattern P, p int, b byte) (next int, ok bool) {
	negated := p < len(pattern) && pattern[p] == '^'
	if negated {
		p++
	}
	for p < len(pattern) {
		switch {
		case pattern[p] == '\\' && p+1 < len(pattern):
			ok = ok || pattern[p+1] == b
			p += 2
		case pattern[p] == ']':
			return p + 1, ok != negated
		case p+2 < len(pattern) && pattern[p+1] == '-':
			ok = ok || min(pattern[p], pattern[p+2]) <= b && b <= max(pattern[p], pattern[p+2])
			p += 3
		default:
			ok = ok || pattern[p] == b
			p++
		}
	}
	return p, ok != negated
}
