package hll

// Dense registers take six bits each, least significant first, so three bytes
// hold a quad of them:
//
//	byte 0    byte 1    byte 2
//	bbaaaaaa  ccccbbbb  ddddddcc
const (
	registerBits = 6
	registerMask = 1<<registerBits - 1
	quadBytes    = 3
	denseBytes   = headerBytes + registerCount/4*quadBytes
)

func loadQuad(b []byte) uint32 { return uint32(b[2])<<16 | uint32(b[1])<<8 | uint32(b[0]) }

func storeQuad(b []byte, quad uint32) { b[2], b[1], b[0] = byte(quad>>16), byte(quad>>8), byte(quad) }

func raiseDense(registers []byte, index int, rank uint8) bool {
	at, shift := registers[index/4*quadBytes:], index%4*registerBits
	quad := loadQuad(at)
	if uint8(quad>>shift&registerMask) >= rank {
		return false
	}
	storeQuad(at, quad&^(registerMask<<shift)|uint32(rank)<<shift)
	return true
}

// spread gives each register of a quad a byte of its own.
func spread(quad uint32) uint32 {
	return quad&0x3f | quad<<2&0x3f00 | quad<<4&0x3f0000 | quad<<6&0x3f000000
}

// gather undoes spread.
func gather(ranks uint32) uint32 {
	return ranks&0x3f | ranks&0x3f00>>2 | ranks&0x3f0000>>4 | ranks&0x3f000000>>6
}

// maxBytes takes the larger of each pair of bytes, which must be below 128.
func maxBytes(a, b uint64) uint64 {
	const tops = 0x8080808080808080
	aWins := ((a | tops) - b) & tops >> 7 * 0xff
	return a&aWins | b&^aWins
}
