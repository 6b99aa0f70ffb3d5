package resp

import "encoding/binary"

const (
	crlf = '\r' | '\n'<<8
	// maxQuickLength is the greatest number that quickLength reads.
	maxQuickLength = 999
)

// quick adds commands to the batch for as long as they are whole, well formed and of
// short arguments, as nearly all are. It returns their size, and leaves whatever
// else comes to next, which alone reports errors.
func (p *Parser) quick(input []byte, limit int) (sizeBytes int) {
	args, commands := p.args, p.commands
	for len(commands) < limit {
		first := len(args)
		count, at := quickLength(input, sizeBytes, '*')
		for ; count > 0; count-- {
			var line uint64
			if at+8 <= len(input) {
				line = binary.LittleEndian.Uint64(input[at : at+8 : at+8])
			}
			// Lengths below 100 are most, and a call would cost more than reading them.
			a, b := int(byte(line>>8)-'0'), int(byte(line>>16)-'0')
			size, start := a, at+4
			if line&0xffff00ff != '$'|crlf<<16 || a > 9 {
				if size, start = 10*a+b, at+5; line&0xffff0000ff != '$'|crlf<<24 || uint(a-1) > 8 || b > 9 {
					size, start = quickLength(input, at, '$')
				}
			}
			stop := start + size
			if start == 0 || stop+2 > len(input) || binary.LittleEndian.Uint16(input[stop:stop+2]) != crlf {
				break
			}
			args, at = append(args, input[start:stop:stop]), stop+2
		}
		if count > 0 || len(args) == first {
			args = args[:first]
			break
		}
		commands, sizeBytes = append(commands, args[first:len(args):len(args)]), at
	}
	p.args, p.commands = args, commands
	return sizeBytes
}

// quickLength reads the header line at input[at] if it is kind and a number of up to
// three digits. Otherwise it returns zeros.
func quickLength(input []byte, at int, kind byte) (n, next int) {
	if len(input)-at < 6 || input[at] != kind {
		return 0, 0
	}
	line := (*[6]byte)(input[at:])
	a, b, c := line[1]-'0', line[2]-'0', line[3]-'0'
	switch {
	case a <= 9 && binary.LittleEndian.Uint16(line[2:]) == crlf:
		return int(a), at + 4
	case a-1 > 8 || b > 9:
	case binary.LittleEndian.Uint16(line[3:]) == crlf:
		return int(a*10 + b), at + 5
	case c <= 9 && binary.LittleEndian.Uint16(line[4:]) == crlf:
		return int(a*10+b)*10 + int(c), at + 6
	}
	return 0, 0
}
