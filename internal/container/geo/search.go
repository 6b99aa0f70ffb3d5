package geo

import (
	"cmp"
	"math"
	"slices"

	"github.com/sheafdb/sheaf/internal/container/zset"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// A cell is a square of the grid at some level.
type cell struct{ column, row int64 }

// level returns the grid in which the cell of the middle and the eight around it
// hold the bounds. It is the one that Redis picks, wherever that is enough, since the
// order of an unsorted reply follows from it.
func (b bounds) level() int {
	const halfEquatorM = 20037726.37
	level := finestLevel
	if b.radiusM > 0 {
		level = -1
		for reach := b.radiusM; reach < halfEquatorM; reach *= 2 {
			level++
		}
		for _, parallel := range [...]float64{66, 80} { // cells narrow towards the poles
			if math.Abs(b.middle.Latitude) > parallel {
				level--
			}
		}
	}
	for level = max(1, min(level, finestLevel)); level > 1; level-- {
		if eastward.covers(b.middle.Longitude, b.longitudes, level) && northward.covers(b.middle.Latitude, b.latitudes, level) {
			break
		}
	}
	return level
}

// covers reports whether the part that holds middle, with its two neighbours, reaches far enough.
func (a axis) covers(middle, reach float64, level int) bool {
	index := a.index(middle, level)
	return a.start(index-1, level) <= middle-reach && a.start(index+2, level) > middle+reach
}

// reaches reports whether anything within reach of middle is in the part that is step parts from its own.
func (a axis) reaches(middle, reach float64, step int64, level int) bool {
	index := a.index(middle, level) + step
	return a.start(index, level) <= middle+reach && a.start(index+1, level) >= middle-reach
}

// searchOrder is Redis's: the middle, north, south, east, west, and then the corners.
var searchOrder = [...]cell{{0, 0}, {0, 1}, {0, -1}, {1, 0}, {-1, 0}, {1, 1}, {-1, 1}, {1, -1}, {-1, -1}}

// cells returns the cells of a level that the bounds touch.
func (b bounds) cells(level int) (cells []cell) {
	add := func(c cell) {
		if !slices.Contains(cells, c) {
			cells = append(cells, c)
		}
	}
	side := int64(1) << level
	middle := cell{eastward.index(b.middle.Longitude, level), northward.index(b.middle.Latitude, level)}
	for _, step := range searchOrder {
		if level == 1 || eastward.reaches(b.middle.Longitude, b.longitudes, step.column, level) &&
			northward.reaches(b.middle.Latitude, b.latitudes, step.row, level) {
			add(cell{(middle.column + step.column) & (side - 1), (middle.row + step.row) & (side - 1)})
		}
	}
	// Points on the map's east or north edge are in a column or row past the last.
	for i := 0; i < len(cells); i++ {
		if c := cells[i]; c.column == 0 {
			add(cell{side, c.row})
		}
		if c := cells[i]; c.row == 0 {
			add(cell{c.column, side})
		}
	}
	return cells
}

// A Search is a shape, and the members of a sorted set that may be in it.
type Search struct {
	shape Shape
	ranks [][2]int64
}

// NewSearch prepares to search z, or a clone of it as it is now.
func NewSearch(z zset.ZSet, shape Shape) Search {
	s, b := Search{shape: shape}, shape.bounds()
	level := b.level()
	for _, c := range b.cells(level) {
		first, shift := interleave(c.column, c.row), 2*(finestLevel-level)
		s.ranks = append(s.ranks, [2]int64{z.CountBelowScore(float64(first<<shift), false), z.CountBelowScore(float64((first+1)<<shift), false)})
	}
	return s
}

// Work is about how many members' worth of work the search is.
func (s Search) Work() (members int64) {
	for _, ranks := range s.ranks {
		members += ranks[1] - ranks[0]
	}
	return members * s.weight()
}

// weight is the work of one test, where a circle's is 1.
func (s Search) weight() int64 {
	const cornersPerCircle = 32
	polygon, _ := s.shape.(Polygon)
	return 1 + int64(len(polygon.corners))/cornersPerCircle
}

// A Match is a member within a shape.
type Match struct {
	Member    []byte // borrowed from the sorted set
	Score     float64
	DistanceM float64
}

// An Order sorts matches by their distance. Ties stay as they were found.
type Order int

// The orders.
const (
	Unsorted      Order = 0
	NearestFirst  Order = 1
	FarthestFirst Order = -1
)

// Options say which matches are wanted.
type Options struct {
	Order Order
	Count int64 // the most to return, or 0 for all
	Any   bool  // stop at Count matches, rather than pick the first in Order
}

// Run returns the matches in z. With a Count, its memory follows that and not the
// number of matches.
func (s Search) Run(z zset.ZSet, o Options) (matches []Match) {
	const testSteps, minSpare = 8, 64
	var pacer pace.Pacer
	if o.Count > 0 && !o.Any {
		o.Order = cmp.Or(o.Order, NearestFirst)
	}
	arrange := func() {
		if o.Order != Unsorted {
			slices.SortStableFunc(matches, func(a, b Match) int {
				pacer.Step(1)
				return int(o.Order) * cmp.Compare(a.DistanceM, b.DistanceM)
			})
		}
		if o.Count > 0 && o.Count < int64(len(matches)) {
			matches = matches[:o.Count]
		}
	}
	// Once Count matches are known, only one that beats the last of them matters.
	steps, toBeat, enough := testSteps*int(s.weight()), math.Inf(1), false
	for _, ranks := range s.ranks {
		z.Walk(ranks[0], ranks[1], false, func(member []byte, score float64) bool {
			pacer.Step(steps)
			if distance, inside := s.shape.contains(At(score)); inside && float64(o.Order)*distance < toBeat {
				matches = append(matches, Match{member, score, distance})
			}
			if o.Count > 0 && int64(len(matches)-minSpare)/2 >= o.Count {
				arrange()
				toBeat = float64(o.Order) * matches[o.Count-1].DistanceM
			}
			enough = o.Any && int64(len(matches)) == o.Count
			return !enough
		})
		if enough {
			break
		}
	}
	arrange()
	return matches
}
