package geo

import "math"

// A Shape is a part of the map to search.
type Shape interface {
	// contains also returns the distance from the middle, if the shape has p.
	contains(p Point) (distanceM float64, inside bool)
	bounds() bounds
}

// bounds hold a shape.
type bounds struct {
	middle Point
	// How far the shape reaches from the middle, either way: in degrees, and in any direction.
	longitudes, latitudes, radiusM float64
}

// boundsAround holds all within halfHeightM of the middle's parallel and, along a
// great circle, within halfWidthM of its meridian at the same latitude.
func boundsAround(middle Point, halfWidthM, halfHeightM, radiusM float64) bounds {
	b := bounds{middle, maxLongitude, halfHeightM / earthRadiusM / radiansPerDegree, radiusM}
	narrowest := math.Cos(radians(min(math.Abs(middle.Latitude)+b.latitudes, maxLatitude)))
	if sine := math.Sin(min(halfWidthM/earthRadiusM, math.Pi)/2) / narrowest; sine < 1 {
		b.longitudes = 2 * math.Asin(sine) / radiansPerDegree
	}
	return b
}

// A Circle is all within a distance of a point.
type Circle struct {
	Middle  Point
	RadiusM float64
}

func (c Circle) contains(p Point) (float64, bool) {
	distance := DistanceM(c.Middle, p)
	return distance, distance <= c.RadiusM
}

func (c Circle) bounds() bounds { return boundsAround(c.Middle, c.RadiusM, c.RadiusM, c.RadiusM) }

// A Box has the same width at every latitude, and so more longitudes nearer a pole.
type Box struct {
	Middle          Point
	WidthM, HeightM float64
}

func (b Box) contains(p Point) (float64, bool) {
	if meridianM(p, b.Middle) > b.HeightM/2 || DistanceM(p, Point{b.Middle.Longitude, p.Latitude}) > b.WidthM/2 {
		return 0, false
	}
	return DistanceM(b.Middle, p), true
}

func (b Box) bounds() bounds {
	return boundsAround(b.Middle, b.WidthM/2, b.HeightM/2, math.Hypot(b.WidthM/2, b.HeightM/2))
}

// A Polygon has edges that are straight on a flat map of longitude and latitude.
type Polygon struct {
	corners []Point
	middle  Point
}

// NewPolygon returns the polygon whose middle is the mean of its corners on the sphere.
func NewPolygon(corners []Point) Polygon {
	var x, y, z float64
	for _, corner := range corners {
		longitude, latitude := radians(corner.Longitude), radians(corner.Latitude)
		x += math.Cos(latitude) * math.Cos(longitude)
		y += math.Cos(latitude) * math.Sin(longitude)
		z += math.Sin(latitude)
	}
	return Polygon{corners, Point{math.Atan2(y, x) / radiansPerDegree, math.Atan2(z, math.Hypot(x, y)) / radiansPerDegree}}
}

// contains counts the edges that a line going east from p crosses.
func (g Polygon) contains(p Point) (distanceM float64, inside bool) {
	from := g.corners[len(g.corners)-1]
	for _, to := range g.corners {
		if (from.Latitude > p.Latitude) != (to.Latitude > p.Latitude) &&
			p.Longitude < (from.Longitude-to.Longitude)*(p.Latitude-to.Latitude)/(from.Latitude-to.Latitude)+to.Longitude {
			inside = !inside
		}
		from = to
	}
	if !inside {
		return 0, false
	}
	return DistanceM(g.middle, p), true
}

func (g Polygon) bounds() bounds {
	b := bounds{middle: Point{g.middle.Longitude, max(-maxLatitude, min(g.middle.Latitude, maxLatitude))}}
	for _, corner := range g.corners {
		b.longitudes = max(b.longitudes, math.Abs(corner.Longitude-b.middle.Longitude))
		b.latitudes = max(b.latitudes, math.Abs(corner.Latitude-b.middle.Latitude))
		b.radiusM = max(b.radiusM, DistanceM(b.middle, corner))
	}
	return b
}
