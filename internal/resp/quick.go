package resp

import "encoding/binary"

const (
	crlf = '\r' | '\n'<<8
	// maxQuickLength is the greatest count or length that is read here.
	maxQuickLength   = 999
	minArgumentBytes = len("$0\r\n\r\n")
)

// quick adds commands to the batch for as long as they are whole, well formed and of
// short arguments, as nearly all are. It returns their size, and leaves whatever
// else comes to next, which alone reports errors.
func (p *Parser) quick(input []byte, limit int) (sizeBytes int) {
	if cap(p.commands) < limit {
		p.commands = make([][][]byte, 0, limit)
	}
	commands, room, used, n := p.commands[:limit], p.args[:cap(p.args)], 0, 0
	for ; n < len(commands); n++ {
		count, at := quickLength(input, sizeBytes)
		if count > len(room)-used && count*minArgumentBytes <= len(input)-at {
			room, used = make([][]byte, 2*len(room)+count), 0 // the commands so far keep the old
			p.args = room[:0]
		}
		if count == 0 || count > len(room)-used {
			break
		}
		args := room[used : used+count : used+count]
		if at = quickArguments(input, at-len("\r\n"), args); at == 0 {
			break
		}
		commands[n], used, sizeBytes = args, used+count, at
	}
	p.commands = p.commands[:n]
	return sizeBytes
}

// quickArguments fills args, and returns where they end, or 0 if it cannot. It starts at the
// line break before the first, since one word holds that and the length that follows. It
// calls nothing and is not inlined, so that all it needs stays in registers.
//
//go:noinline
func quickArguments(input []byte, at int, args [][]byte) (next int) {
	const head = crlf | '$'<<16
	input = input[:len(input):len(input)]
	for i := range args {
		if at < 0 || at > len(input)-8 {
			return 0
		}
		word := binary.LittleEndian.Uint64(input[at : at+8 : at+8])
		size, start := int(byte(word>>24)-'0'), at+6
		if word&0xffff_00_ffffff != head|crlf<<32 || size > 9 {
			second := int(byte(word>>32) - '0')
			if uint(size-1) > 8 || second > 9 {
				return 0
			}
			if size, start = 10*size+second, at+7; word&0xffff_0000_ffffff != head|crlf<<40 {
				third := int(byte(word>>40) - '0')
				if size, start = 10*size+third, at+8; word&0xffff_000000_ffffff != head|crlf<<48 || third > 9 {
					return 0
				}
			}
		}
		if at = start + size; uint(at) > uint(len(input)) {
			return 0
		}
		args[i] = input[start:at:at]
	}
	if at < 0 || at > len(input)-2 || binary.LittleEndian.Uint16(input[at:at+2:at+2]) != crlf {
		return 0
	}
	return at + 2
}

// quickLength reads a command's header line at input[at] if its number has up to
// three digits. Otherwise it returns zeros.
func quickLength(input []byte, at int) (n, next int) {
	if len(input)-at < 6 || input[at] != '*' {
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
