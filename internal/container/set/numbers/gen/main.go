// Command gen writes the AVX2 kernels of package numbers. It is a module of its
// own, so that Sheaf doesn't depend on the generator's libraries.
package main

import (
	"encoding/binary"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// Orders of the four lanes, for VPERMQ.
const (
	reversed = 0b00_01_10_11
	rotated  = 0b10_01_00_11
)

func main() {
	ConstraintExpr("!purego")
	keepers := table("keepers", 16, 32, keeperRow)
	spreaders := table("spreaders", 9, 16, spreaderRow)
	unpack(spreaders)
	countLess(spreaders)
	pack(table("squeezers", 9, 16, squeezerRow))
	filter(keepers)
	unite(keepers)
	Generate()
}

// table defines constant rows of bytes.
func table(name string, rows, rowBytes int, fill func(row []byte, index int)) Mem {
	address := GLOBL(name, RODATA|NOPTR)
	for index := range rows {
		row := make([]byte, rowBytes)
		fill(row, index)
		for at := 0; at < rowBytes; at += 8 {
			DATA(index*rowBytes+at, U64(binary.LittleEndian.Uint64(row[at:])))
		}
	}
	return address
}

// keeperRow is the VPERMD order that moves the lanes named in mask to the front.
func keeperRow(row []byte, mask int) {
	for lane := range byte(4) {
		if mask>>lane&1 != 0 {
			row[0], row[4] = 2*lane, 2*lane+1
			row = row[8:]
		}
	}
}

// spreaderRow is the VPSHUFB order that widens two offsets to eight bytes each.
func spreaderRow(row []byte, width int) {
	for i := range row {
		if row[i] = 0x80; i%8 < width {
			row[i] = byte(i/8*width + i%8)
		}
	}
}

// squeezerRow is the inverse of spreaderRow.
func squeezerRow(row []byte, width int) {
	for i := range row {
		if row[i] = 0x80; i < 2*width {
			row[i] = byte(i/width*8 + i%width)
		}
	}
}

func start(slice string) Register { return Load(Param(slice).Base(), GP64()) }

// bounds returns where a slice of numbers starts, and the last place at which
// count more of them can be read.
func bounds(slice string, count int) (at, last Register) {
	at, last = start(slice), Load(Param(slice).Len(), GP64())
	LEAQ(Mem{Base: at, Index: last, Scale: 8, Disp: -8 * count}, last)
	return at, last
}

func lane(at Register, i int) Mem { return Mem{Base: at, Disp: 8 * i} }

func address(of Mem) Register {
	r := GP64()
	LEAQ(of, r)
	return r
}

func broadcast(param string) VecVirtual {
	v := YMM()
	VMOVQ(Load(Param(param), GP64()), v.AsX())
	VPBROADCASTQ(v.AsX(), v)
	return v
}

// shuffleFor returns the width, and its row of rows in both halves of a vector.
func shuffleFor(rows Mem) (width Register, order VecVirtual) {
	width, order = Load(Param("width"), GP64()), YMM()
	twice := address(Mem{Base: width, Index: width, Scale: 1})
	VBROADCASTI128(Mem{Base: address(rows), Index: twice, Scale: 8}, order)
	return width, order
}

// loop repeats body while each pointer is at or before its limit.
func loop(body func(), pointersAndLimits ...Register) {
	Label("loop")
	for i := 0; i < len(pointersAndLimits); i += 2 {
		CMPQ(pointersAndLimits[i], pointersAndLimits[i+1])
		JGT(LabelRef("done"))
	}
	body()
	JMP(LabelRef("loop"))
	Label("done")
	VZEROUPPER()
}

// returnProgress returns how far out, a and b have come.
func returnProgress(pointers ...Register) {
	for i, slice := range []string{"out", "a", "b"} {
		SUBQ(start(slice), pointers[i])
		SHRQ(U8(3), pointers[i])
		Store(pointers[i], ReturnIndex(i))
	}
	RET()
}

// keep stores the lanes of v that the four bits of mask name, and moves out past them.
func keep(v VecVirtual, mask GPVirtual, keepers, out Register) {
	count, order := GP64(), YMM()
	POPCNTQ(mask, count)
	SHLQ(U8(5), mask)
	VMOVDQU(Mem{Base: keepers, Index: mask, Scale: 1}, order)
	VPERMD(v, order, order)
	VMOVDQU(order, lane(out, 0))
	LEAQ(Mem{Base: out, Index: count, Scale: 8}, out)
}

func laneMask(v VecVirtual) GPVirtual {
	mask := GP64()
	VMOVMSKPD(v, mask.As32())
	return mask
}

func load(at Register, i int) VecVirtual {
	v := YMM()
	VMOVDQU(lane(at, i), v)
	return v
}

// spread reads four offsets, a lane each, and moves data past them.
func spread(data, width Register, order VecVirtual) VecVirtual {
	v := YMM()
	VMOVDQU(Mem{Base: data}, v.AsX())
	VINSERTI128(U8(1), Mem{Base: data, Index: width, Scale: 2}, v, v)
	VPSHUFB(order, v, v)
	LEAQ(Mem{Base: data, Index: width, Scale: 4}, data)
	return v
}

// countLess compares every offset. None of the comparisons waits for another, as
// each step of a binary search does.
func countLess(spreaders Mem) {
	TEXT("countLessAVX2", NOSPLIT, "func(data []byte, count int, target uint64, width int) int")
	Doc("countLessAVX2 is countLessScalar for a multiple of four offsets, of less than eight bytes.")
	Pragma("noescape")
	data, target := start("data"), broadcast("target")
	width, order := shuffleFor(spreaders)
	last, less := Load(Param("count"), GP64()), GP64()
	IMULQ(width, last)
	LEAQ(Mem{Base: data, Index: last, Scale: 1, Disp: -1}, last)
	XORQ(less, less)
	loop(func() {
		v := spread(data, width, order)
		VPCMPGTQ(v, target, v)
		lanes := laneMask(v)
		POPCNTQ(lanes, lanes)
		ADDQ(lanes, less)
	}, data, last)
	Store(less, ReturnIndex(0))
	RET()
}

func unpack(spreaders Mem) {
	TEXT("unpackAVX2", NOSPLIT, "func(out []uint64, data []byte, base uint64, width int)")
	Doc("unpackAVX2 is unpackScalar for a multiple of four numbers.")
	Pragma("noescape")
	out, last := bounds("out", 4)
	data, base := start("data"), broadcast("base")
	width, order := shuffleFor(spreaders)
	loop(func() {
		v := spread(data, width, order)
		VPADDQ(base, v, v)
		VMOVDQU(v, lane(out, 0))
		ADDQ(U8(32), out)
	}, out, last)
	RET()
}

func pack(squeezers Mem) {
	TEXT("packAVX2", NOSPLIT, "func(data []byte, sorted []uint64, base uint64, width int)")
	Doc("packAVX2 is packScalar for a multiple of four numbers.")
	Pragma("noescape")
	in, last := bounds("sorted", 4)
	data, base := start("data"), broadcast("base")
	width, order := shuffleFor(squeezers)
	loop(func() {
		v := load(in, 0)
		VPSUBQ(base, v, v)
		VPSHUFB(order, v, v)
		VMOVDQU(v.AsX(), Mem{Base: data})
		VEXTRACTI128(U8(1), v, Mem{Base: data, Index: width, Scale: 2})
		LEAQ(Mem{Base: data, Index: width, Scale: 4}, data)
		ADDQ(U8(32), in)
	}, in, last)
	RET()
}

// filter compares eight numbers of a with eight of b, all with all, and moves on
// in whichever ends lower. It stores a's when it leaves them.
func filter(keeperTable Mem) {
	TEXT("filterAVX2", NOSPLIT, "func(out, a, b []uint64, invert uint64) (n, i, j int)")
	Doc("filterAVX2 does the work of filterScalar while a and b have eight numbers left.",
		"invert is 0 to keep those that b holds, or 0xff to keep the others.")
	Pragma("noescape")
	out, keepers := start("out"), address(keeperTable)
	a, lastA := bounds("a", 8)
	b, lastB := bounds("b", 8)
	invert, matched := Load(Param("invert"), GP64()), GP64()
	XORQ(matched, matched)
	loop(func() {
		x := [2]VecVirtual{load(a, 0), load(a, 4)}
		hits := [2]VecVirtual{YMM(), YMM()}
		for i := range 8 {
			y := YMM()
			VPBROADCASTQ(lane(b, i), y)
			for half := range 2 {
				if i == 0 {
					VPCMPEQQ(y, x[half], hits[half])
					continue
				}
				equal := YMM()
				VPCMPEQQ(y, x[half], equal)
				VPOR(equal, hits[half], hits[half])
			}
		}

		// stay is all ones if a's numbers may match more of b's.
		endA, stay := GP64(), GP64()
		MOVQ(lane(a, 7), endA)
		nextA, nextB := address(lane(a, 8)), address(lane(b, 8))
		XORQ(stay, stay)
		CMPQ(lane(b, 7), endA)
		CMOVQCC(nextA, a)
		CMOVQLS(nextB, b)
		SBBQ(U8(0), stay)

		high := laneMask(hits[1])
		SHLQ(U8(4), high)
		ORQ(laneMask(hits[0]), high)
		ORQ(high, matched)
		low := GP64()
		MOVQ(matched, high)
		XORQ(invert, high)
		ANDQ(stay, matched)
		NOTQ(stay)
		ANDQ(stay, high)
		MOVQ(high, low)
		ANDQ(U8(15), low)
		SHRQ(U8(4), high)
		keep(x[0], low, keepers, out)
		keep(x[1], high, keepers, out)
	}, a, lastA, b, lastB)
	returnProgress(out, a, b)
}

// pick returns x where mask is clear and y where it is set.
func pick(x, y, mask VecVirtual) VecVirtual {
	v := YMM()
	VBLENDVPD(mask, y, x, v)
	return v
}

func greater(x, y VecVirtual) VecVirtual {
	v := YMM()
	VPCMPGTQ(y, x, v)
	return v
}

func minMax(x, y VecVirtual) (low, high VecVirtual) {
	swap := greater(x, y)
	return pick(x, y, swap), pick(y, x, swap)
}

// pairHalves returns the low halves of x and y, and their high halves.
func pairHalves(x, y VecVirtual) (low, high VecVirtual) {
	low, high = YMM(), YMM()
	VPERM2I128(U8(0x20), y, x, low)
	VPERM2I128(U8(0x31), y, x, high)
	return low, high
}

// pairLanes returns the even lanes of x and y, interleaved, and their odd lanes.
func pairLanes(x, y VecVirtual) (even, odd VecVirtual) {
	even, odd = YMM(), YMM()
	VPUNPCKLQDQ(y, x, even)
	VPUNPCKHQDQ(y, x, odd)
	return even, odd
}

// unite lays eight numbers of a against eight of b in reverse. The lesser of each
// pair are the eight lowest of all, and they rise and then fall, so a bitonic
// network sorts them. How many came from a is counted in scalar registers, so that
// the next round doesn't wait for the vectors.
func unite(keeperTable Mem) {
	TEXT("uniteAVX2", NOSPLIT, "func(out, a, b []uint64, absent uint64) (n, i, j int)")
	Doc("uniteAVX2 does the work of uniteScalar while a and b have eight numbers left.",
		"All have the same top bit, and absent differs from the lowest.")
	Pragma("noescape")
	out, keepers := start("out"), address(keeperTable)
	a, lastA := bounds("a", 8)
	b, lastB := bounds("b", 8)
	previous := broadcast("absent") // its first lane is the last number stored
	loop(func() {
		var lowest [2]VecVirtual
		for half := range 2 {
			x, y := load(a, 4*half), YMM()
			VPERMQ(U8(reversed), lane(b, 4-4*half), y)
			lowest[half] = pick(x, y, greater(x, y))
		}

		fromB := [2]GPVirtual{GP64(), GP64()}
		XORQ(fromB[0], fromB[0])
		XORQ(fromB[1], fromB[1])
		for i := range 8 {
			y := GP64()
			MOVQ(lane(b, 7-i), y)
			CMPQ(y, lane(a, i))
			ADCQ(U8(0), fromB[i%2])
		}
		ADDQ(fromB[1], fromB[0])
		LEAQ(Mem{Base: b, Index: fromB[0], Scale: 8}, b)
		NEGQ(fromB[0])
		LEAQ(Mem{Base: a, Index: fromB[0], Scale: 8, Disp: 64}, a)

		low, high := minMax(lowest[0], lowest[1])
		low, high = minMax(pairHalves(low, high))
		low, high = minMax(pairLanes(low, high))
		low, high = pairHalves(pairLanes(low, high))

		for _, v := range []VecVirtual{low, high} {
			before, repeated := YMM(), YMM()
			VPERMQ(U8(rotated), v, before)
			VPBLENDD(U8(0b11), previous, before, repeated)
			VMOVDQA(before, previous)
			VPCMPEQQ(v, repeated, repeated)
			fresh := laneMask(repeated)
			XORQ(U8(15), fresh)
			keep(v, fresh, keepers, out)
		}
	}, a, lastA, b, lastB)
	returnProgress(out, a, b)
}
