package geo

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/container/zset"
)

func TestScoresDistancesAndGeohashesAreRedis(t *testing.T) {
	palermo, catania := Point{13.361389, 38.115556}.Score(), Point{15.087269, 37.502669}.Score()
	hash := At(palermo).Geohash()
	got := fmt.Sprintf("%.0f %v %s %.4f", palermo, At(palermo), hash[:], DistanceM(At(palermo), At(catania)))
	if want := "3479099956230698 {13.361389338970184 38.1155563954963} sqc8b49rny0 166274.1516"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSearchFindsWhatTestingEveryMemberFinds(t *testing.T) {
	for seed := range uint64(1500) {
		rng := rand.New(rand.NewPCG(seed, 0))
		pick := func(edge float64) float64 {
			return []float64{edge, -edge, 0, edge * (2*rng.Float64() - 1), edge * (2*rng.Float64() - 1)}[rng.IntN(5)]
		}
		middle, sizeM := Point{pick(maxLongitude), pick(maxLatitude)}, math.Pow(10, 7.6*rng.Float64())
		near := func() Point {
			degrees := sizeM / earthRadiusM / radiansPerDegree
			p := Point{
				math.Remainder(middle.Longitude+rng.NormFloat64()*degrees/math.Cos(radians(middle.Latitude)), 360),
				max(-maxLatitude, min(middle.Latitude+rng.NormFloat64()*degrees, maxLatitude)),
			}
			if rng.IntN(20) == 0 {
				p.Longitude = maxLongitude
			}
			return p
		}
		z := zset.Of(new(value.Value))
		for i := range 30 + 300*(seed%10/9) {
			z.Add(strconv.AppendUint(nil, i, 10), near().Score(), zset.Limits{MaxEntries: 128, MaxValueBytes: 64})
		}
		shape := []Shape{
			Circle{middle, sizeM}, Box{middle, 4 * sizeM * rng.Float64(), 4 * sizeM * rng.Float64()}, NewPolygon([]Point{near(), near(), near(), near()}),
		}[seed%3]
		o := Options{Order: Order(1 - 2*rng.IntN(2)), Count: rng.Int64N(2) * rng.Int64N(9)}
		var got, want []float64
		for _, score := range z.All {
			if distance, inside := shape.contains(At(score)); inside {
				want = append(want, distance)
			}
		}
		slices.SortFunc(want, func(a, b float64) int { return int(o.Order) * cmp.Compare(a, b) })
		if o.Count > 0 {
			want = want[:min(len(want), int(o.Count))]
		}
		for _, match := range NewSearch(z, shape).Run(z, o) {
			got = append(got, match.DistanceM)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d: %#v with %+v found %d members, want %d", seed, shape, o, len(got), len(want))
		}
	}
}
