package command

import (
	"math"
	"strconv"
	"strings"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/container/geo"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/container/zset"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
)

const geoUnitSyntax = "M|KM|FT|MI"

func geoCommands() Family {
	const members = "key [member ...]"
	return Family{Group: "geo", Categories: category.Geo, Rows: []Command{
		{Name: "geoadd", Arity: -5, Flags: Write | DenyOOM, Keys: oneKey(Updates), Run: geoAdd,
			Syntax: "key [NX|XX] [CH] longitude latitude member [longitude latitude member ...]", Summary: "Adds places to a sorted set, or moves them."},
		{Name: "geopos", Arity: -2, Flags: ReadOnly, Keys: oneKey(Reads), Run: geoEach(writePoint, (*resp.Writer).NullArray), Syntax: members, Summary: "Returns the longitude and latitude of places."},
		{Name: "geohash", Arity: -2, Flags: ReadOnly, Keys: oneKey(Reads), Run: geoEach(writeGeohash, (*resp.Writer).Null), Syntax: members, Summary: "Returns the geohash of places."},
		{Name: "geodist", Arity: -4, Flags: ReadOnly, Keys: oneKey(Reads), Run: geoDistance, Syntax: "key member member [" + geoUnitSyntax + "]", Summary: "Returns the distance between two places."},
	}}
}

// pointArgs reads a longitude and a latitude.
func pointArgs(args [][]byte) (p geo.Point, err error) {
	if p.Longitude, err = floatArg(args[0]); err != nil {
		return p, err
	}
	if p.Latitude, err = floatArg(args[1]); err == nil && !p.OnMap() {
		err = resp.Errorf("ERR invalid longitude,latitude pair %s,%s", shownDegrees(p.Longitude), shownDegrees(p.Latitude))
	}
	return p, err
}

func shownDegrees(degrees float64) string {
	return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(degrees, 'f', 6, 64), "+")) // inf as C prints it
}

// geoUnitArg returns the metres in a unit.
func geoUnitArg(arg []byte) (unitM float64, err error) {
	switch {
	case is(arg, "m"):
		return 1, nil
	case is(arg, "km"):
		return 1000, nil
	case is(arg, "ft"):
		return 0.3048, nil
	case is(arg, "mi"):
		return 1609.34, nil
	}
	return 0, resp.Error("ERR unsupported unit provided. please use M, KM, FT, MI")
}

func writePoint(w *resp.Writer, p geo.Point) {
	w.Array(2)
	w.Float(p.Longitude)
	w.Float(p.Latitude)
}

func writeGeohash(w *resp.Writer, p geo.Point) {
	text := p.Geohash()
	w.Bulk(text[:])
}

// writeDistance writes four decimals, as a string in either protocol.
func writeDistance(w *resp.Writer, distance float64) {
	var text [32]byte
	w.Bulk(strconv.AppendFloat(text[:0], math.RoundToEven(distance*1e4)/1e4, 'f', 4, 64))
}

func geoAdd(c *Call, args [][]byte) error {
	var mode ops.ZSetMode
	rest, countMoved := args[2:], false
options:
	for ; len(rest) > 0; rest = rest[1:] {
		switch {
		case is(rest[0], "nx"):
			mode |= ops.ZSetOnlyNew
		case is(rest[0], "xx"):
			mode |= ops.ZSetOnlyExisting
		case is(rest[0], "ch"):
			countMoved = true
		default:
			break options
		}
	}
	if len(rest) == 0 || len(rest)%3 != 0 || mode == ops.ZSetOnlyNew|ops.ZSetOnlyExisting {
		return errSyntax
	}
	members := make([]ops.Scored, 0, 8)
	for ; len(rest) > 0; rest = rest[3:] {
		p, err := pointArgs(rest)
		if err != nil {
			return err
		}
		members = append(members, ops.Scored{Member: rest[2], Score: p.Score()})
	}
	done, err := ops.ZSetAdd(c.Tx, args[1], members, mode)
	if countMoved {
		return c.ReplyInt(done.Added+done.Moved, err)
	}
	return c.ReplyInt(done.Added, err)
}

func geoEach(write func(*resp.Writer, geo.Point), writeMissing func(*resp.Writer)) handler {
	return func(c *Call, args [][]byte) error {
		v, err := readOrEmpty(c, args[1], value.ZSet)
		if err != nil {
			return err
		}
		c.Out.Array(int64(len(args) - 2))
		for _, member := range args[2:] {
			if score, found := zset.Of(v).Score(member); found {
				write(&c.Out, geo.At(score))
			} else {
				writeMissing(&c.Out)
			}
		}
		return nil
	}
}

func geoDistance(c *Call, args [][]byte) (err error) {
	unitM := 1.0
	if len(args) > 5 {
		return errSyntax
	} else if len(args) == 5 {
		if unitM, err = geoUnitArg(args[4]); err != nil {
			return err
		}
	}
	v, err := readOrEmpty(c, args[1], value.ZSet)
	if err != nil {
		return err
	}
	from, hasFrom := zset.Of(v).Score(args[2])
	if to, hasTo := zset.Of(v).Score(args[3]); hasFrom && hasTo {
		writeDistance(&c.Out, geo.DistanceM(geo.At(from), geo.At(to))/unitM)
	} else {
		c.Out.Null()
	}
	return nil
}
