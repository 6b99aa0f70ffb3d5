// Package geo keeps places in a sorted set, as Redis's GEO commands do. A member's
// score is the number of its cell in a grid of 2^26 by 2^26 over the map, with the
// bits of column and row interleaved, so that each coarser cell is a range of scores.
//
// Scores, and the coordinates that they stand for, equal Redis's bit for bit. So a
// product that feeds a sum is converted first, which forbids a fused multiply-add.
package geo

import "math"

// The map ends where Web Mercator's square does.
const (
	maxLongitude = 180
	maxLatitude  = 85.05112878
)

// earthRadiusM is that of Redis's sphere.
const earthRadiusM = 6372797.560856

// finestLevel is how often the map is halved, each way, to give the grid of scores.
const finestLevel = 26

// A Point is a place, in degrees.
type Point struct{ Longitude, Latitude float64 }

// OnMap reports whether p can be stored.
func (p Point) OnMap() bool {
	return math.Abs(p.Longitude) <= maxLongitude && math.Abs(p.Latitude) <= maxLatitude
}

// An axis runs from minus its value to plus its value, in degrees.
type axis float64

const (
	eastward  axis = maxLongitude
	northward axis = maxLatitude
)

// index returns which of 2^level parts holds a coordinate. The axis's very end is
// in a part of its own, past the last.
func (a axis) index(degrees float64, level int) int64 {
	return int64((degrees + float64(a)) / float64(2*a) * float64(int64(1)<<level))
}

// start returns where a part begins.
func (a axis) start(index int64, level int) float64 {
	return float64(float64(index)/float64(int64(1)<<level)*float64(2*a)) - float64(a)
}

func (a axis) middle(index int64) float64 {
	return min((a.start(index, finestLevel)+a.start(index+1, finestLevel))/2, float64(a))
}

// lanes[i] has runs of 2^i ones, with as many zeros between them.
var lanes = [...]uint64{
	0x5555555555555555, 0x3333333333333333, 0x0F0F0F0F0F0F0F0F, 0x00FF00FF00FF00FF, 0x0000FFFF0000FFFF, 0x00000000FFFFFFFF,
}

// spread moves the low 32 bits of n to the even places.
func spread(n int64) uint64 {
	bits := uint64(n)
	for i := 4; i >= 0; i-- {
		bits = (bits | bits<<(1<<i)) & lanes[i]
	}
	return bits
}

// gather undoes spread, and ignores the odd places.
func gather(bits uint64) int64 {
	bits &= lanes[0]
	for i := range 5 {
		bits = (bits | bits>>(1<<i)) & lanes[i+1]
	}
	return int64(bits)
}

func interleave(column, row int64) uint64 { return spread(column)<<1 | spread(row) }

// Score returns the score of a point on the map.
func (p Point) Score() float64 {
	return float64(interleave(eastward.index(p.Longitude, finestLevel), northward.index(p.Latitude, finestLevel)))
}

// At returns the middle of a score's cell. Every score stands for some point, since
// ZADD can store any; those out of range are read as Redis on x86 reads them.
func At(score float64) Point {
	var bits uint64
	switch {
	case score < math.MinInt64:
		bits = 1 << 63
	case score < 0:
		bits = uint64(int64(score))
	case score < 1<<64:
		bits = uint64(score)
	}
	return Point{eastward.middle(gather(bits >> 1)), northward.middle(gather(bits))}
}

// Geohash returns the point's standard geohash, whose map reaches the poles. A score
// has the bits for ten letters; as in Redis, an eleventh is always 0.
func (p Point) Geohash() (text [11]byte) {
	const alphabet = "0123456789bcdefghjkmnpqrstuvwxyz"
	bits := interleave(eastward.index(p.Longitude, finestLevel), axis(90).index(p.Latitude, finestLevel))
	for i := range 10 {
		text[i] = alphabet[bits>>(2*finestLevel-5*(i+1))&31]
	}
	text[10] = '0'
	return text
}

const radiansPerDegree = math.Pi / 180

func radians(degrees float64) float64 { return float64(degrees * radiansPerDegree) }

// meridianM returns the distance between two parallels.
func meridianM(a, b Point) float64 {
	return earthRadiusM * math.Abs(radians(b.Latitude)-radians(a.Latitude))
}

// DistanceM returns the length of the great circle's arc, by the haversine formula.
func DistanceM(a, b Point) float64 {
	across := math.Sin((radians(b.Longitude) - radians(a.Longitude)) / 2)
	if across == 0 {
		return meridianM(a, b)
	}
	from, to := radians(a.Latitude), radians(b.Latitude)
	along := math.Sin((to - from) / 2)
	haversine := float64(along*along) + float64(math.Cos(from)*math.Cos(to)*across*across)
	return 2 * earthRadiusM * math.Asin(math.Sqrt(min(haversine, 1)))
}
