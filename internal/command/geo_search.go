package command

import (
	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/container/geo"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/container/zset"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

func geoSearchCommands() Family {
	const (
		radius = " radius " + geoUnitSyntax
		order  = " [ASC|DESC] [COUNT count [ANY]]"
		with   = " [WITHCOORD] [WITHDIST] [WITHHASH]"
		store  = " [STORE key|STOREDIST key]"
		shape  = " <<FROMMEMBER member|FROMLONLAT longitude latitude> <BYRADIUS radius <" + geoUnitSyntax + ">|BYBOX width height <" + geoUnitSyntax +
			">>|BYPOLYGON n lon lat lon lat lon lat [lon lat ...]>"
		aroundPoint, aroundMember = "key longitude latitude" + radius + order + with, "key member" + radius + order + with
	)
	return Family{Group: "geo", Categories: category.Geo, Rows: []Command{
		{Name: "geosearch", Arity: -7, Flags: ReadOnly, Keys: oneKey(Reads), Run: geoSearch(geoByOptions),
			Syntax: "key" + shape + order + with, Summary: "Returns the places in a circle, a box or a polygon."},
		{Name: "geosearchstore", Arity: -8, Flags: Write | DenyOOM, Keys: twoKeys(Overwrites, Reads), Run: geoSearch(geoByOptions),
			Syntax: "destination source" + shape + order + " [STOREDIST]", Summary: "Stores the places in a circle, a box or a polygon."},
		{Name: "georadius", Arity: -6, Flags: Write | DenyOOM, Keys: radiusKeys(geoAroundPoint), Run: geoSearch(geoAroundPoint),
			Syntax: aroundPoint + store, Summary: "Returns or stores the places near a point."},
		{Name: "georadius_ro", Arity: -6, Flags: ReadOnly, Keys: oneKey(Reads), Run: geoSearch(geoAroundPoint),
			Syntax: aroundPoint, Summary: "Returns the places near a point."},
		{Name: "georadiusbymember", Arity: -5, Flags: Write | DenyOOM, Keys: radiusKeys(geoAroundMember), Run: geoSearch(geoAroundMember),
			Syntax: aroundMember + store, Summary: "Returns or stores the places near a member."},
		{Name: "georadiusbymember_ro", Arity: -5, Flags: ReadOnly, Keys: oneKey(Reads), Run: geoSearch(geoAroundMember),
			Syntax: aroundMember, Summary: "Returns the places near a member."},
	}}
}

// A geoForm is how a command gives its shape. Its value is where the options begin,
// if the first argument is the key to search.
type geoForm int

const (
	geoByOptions    geoForm = 2
	geoAroundMember geoForm = 5
	geoAroundPoint  geoForm = 6
)

// radiusKeys are the key to search, and the one after the last STORE or STOREDIST.
func radiusKeys(form geoForm) Keys {
	keys := oneKey(Reads)
	for _, keyword := range []string{"STORE", "STOREDIST"} {
		find := func(args [][]byte) (destination [][]byte) {
			for i := int(form); i+1 < len(args); i++ {
				if is(args[i], "store") || is(args[i], "storedist") {
					if destination = nil; len(args[i]) == len(keyword) {
						destination = args[i+1 : i+2]
					}
					i++
				}
			}
			return destination
		}
		keys = append(keys, session.KeySpec{Find: find, Keyword: keyword, KeywordFrom: int(form), Mode: Overwrites})
	}
	return keys
}

// maxPolygonCorners bounds the work of testing one member.
const maxPolygonCorners = 100_000

// A geoQuery is any of the searches.
type geoQuery struct {
	geo.Options
	form   geoForm
	source value.Value

	middle                    geo.Point
	fromMember, fromPoint     bool
	byRadius, byBox           bool
	radius, width, height     float64
	unitM                     float64
	corners                   []geo.Point
	withDistance, withScore   bool
	withPoint, storesDistance bool
	stores                    bool
	destination               []byte
}

func (q *geoQuery) takeMember(member []byte) error {
	z := zset.Of(&q.source)
	score, found := z.Score(member)
	if !found && z.Len() > 0 {
		return resp.Error("ERR could not decode requested zset member")
	}
	q.middle, q.fromMember = geo.At(score), true
	return nil
}

func (q *geoQuery) takePoint(args [][]byte) (err error) {
	q.middle, err = pointArgs(args)
	q.fromPoint = true
	return err
}

func (q *geoQuery) takeRadius(args [][]byte) (err error) {
	if q.radius, q.byRadius = resp.ParseFloat(args[0]); !q.byRadius {
		return resp.Error("ERR need numeric radius")
	} else if q.radius < 0 {
		return resp.Error("ERR radius cannot be negative")
	}
	q.unitM, err = geoUnitArg(args[1])
	return err
}

func (q *geoQuery) takeBox(args [][]byte) (err error) {
	if q.width, q.byBox = resp.ParseFloat(args[0]); !q.byBox {
		return resp.Error("ERR need numeric width")
	}
	if q.height, q.byBox = resp.ParseFloat(args[1]); !q.byBox {
		return resp.Error("ERR need numeric height")
	} else if q.width < 0 || q.height < 0 {
		return resp.Error("ERR height or width cannot be negative")
	}
	q.unitM, err = geoUnitArg(args[2])
	return err
}

// takePolygon reads Valkey's BYPOLYGON from its count on, and returns how many arguments that is.
func (q *geoQuery) takePolygon(args [][]byte) (taken int, err error) {
	switch count, ok := resp.ParseInt(args[0]); {
	case !ok:
		return 0, resp.Error("ERR invalid number of vertices")
	case count < 3 || count > int64(len(args)-1)/2:
		return 0, resp.Error("ERR GEOSEARCH BYPOLYGON must have at least 3 vertices")
	case count > maxPolygonCorners:
		return 0, resp.Errorf("ERR GEOSEARCH BYPOLYGON can have at most %d vertices", maxPolygonCorners)
	default:
		q.corners, q.unitM = make([]geo.Point, count), 1
	}
	for i := 0; i < len(q.corners) && err == nil; i++ {
		q.corners[i], err = pointArgs(args[1+2*i:])
	}
	return 1 + 2*len(q.corners), err
}

// takeShape reads an option of GEOSEARCH that says where to look, and returns how many
// of the arguments after its name it took.
func (q *geoQuery) takeShape(option []byte, rest [][]byte) (taken int, err error) {
	switch {
	case q.form != geoByOptions || len(rest) == 0 || q.corners != nil:
	case is(option, "frommember") && !q.fromPoint:
		return 1, q.takeMember(rest[0])
	case is(option, "fromlonlat") && len(rest) >= 2 && !q.fromMember:
		return 2, q.takePoint(rest)
	case is(option, "byradius") && len(rest) >= 2 && !q.byBox:
		return 2, q.takeRadius(rest)
	case is(option, "bybox") && len(rest) >= 3 && !q.byRadius:
		return 3, q.takeBox(rest)
	case is(option, "bypolygon") && !q.fromMember && !q.fromPoint && !q.byRadius && !q.byBox:
		return q.takePolygon(rest)
	}
	return 0, errSyntax
}

func (q *geoQuery) takeOption(option []byte, rest [][]byte, mayStore bool) (taken int, err error) {
	switch storesDistance := is(option, "storedist"); {
	case is(option, "withdist"):
		q.withDistance = true
	case is(option, "withhash"):
		q.withScore = true
	case is(option, "withcoord"):
		q.withPoint = true
	case is(option, "any"):
		q.Any = true
	case is(option, "asc"):
		q.Order = geo.NearestFirst
	case is(option, "desc"):
		q.Order = geo.FarthestFirst
	case is(option, "count") && len(rest) > 0:
		if q.Count, err = intArg(rest[0]); err == nil && q.Count <= 0 {
			err = resp.Error("ERR COUNT must be > 0")
		}
		return 1, err
	case mayStore && q.form == geoByOptions && storesDistance:
		q.storesDistance = true
	case mayStore && q.form != geoByOptions && len(rest) > 0 && (storesDistance || is(option, "store")):
		q.stores, q.destination, q.storesDistance = true, rest[0], storesDistance
		return 1, nil
	default:
		return q.takeShape(option, rest)
	}
	return 0, nil
}

// parse reads the arguments from the key to search on.
func (q *geoQuery) parse(c *Call, args [][]byte) error {
	v, err := readOrEmpty(c, args[0], value.ZSet)
	switch q.source = *v; {
	case err != nil:
	case q.form == geoAroundPoint:
		if err = q.takePoint(args[1:]); err == nil {
			err = q.takeRadius(args[3:])
		}
	case q.form == geoAroundMember && zset.Of(v).Len() > 0:
		if err = q.takeMember(args[1]); err == nil {
			err = q.takeRadius(args[2:])
		}
	}
	for rest, taken := args[q.form-1:], 0; len(rest) > 0 && err == nil; rest = rest[1+taken:] {
		taken, err = q.takeOption(rest[0], rest[1:], c.Command.Flags&Write != 0)
	}
	return err
}

// check looks at the options as a whole.
func (q *geoQuery) check(name []byte) error {
	const noDetails = " is not compatible with WITHDIST, WITHHASH and WITHCOORD options"
	switch needsShape := q.form == geoByOptions && q.corners == nil; {
	case q.stores && q.details() > 0 && q.form == geoByOptions:
		return resp.Error("ERR GEOSEARCHSTORE" + noDetails)
	case q.stores && q.details() > 0:
		return resp.Error("ERR STORE option in GEORADIUS" + noDetails)
	case needsShape && !q.fromMember && !q.fromPoint:
		return resp.Errorf("ERR exactly one of FROMMEMBER or FROMLONLAT can be specified for %s", name)
	case needsShape && !q.byRadius && !q.byBox:
		return resp.Errorf("ERR exactly one of BYRADIUS and BYBOX can be specified for %s", name)
	case q.Any && q.Count == 0:
		return resp.Error("ERR the ANY argument requires COUNT argument")
	}
	return nil
}

// details returns how many things a reply tells of each place, beside its name.
func (q *geoQuery) details() (count int64) {
	for _, wanted := range [...]bool{q.withDistance, q.withScore, q.withPoint} {
		if wanted {
			count++
		}
	}
	return count
}

func (q *geoQuery) search() geo.Search {
	var shape geo.Shape = geo.Circle{Middle: q.middle, RadiusM: q.radius * q.unitM}
	if q.byBox {
		shape = geo.Box{Middle: q.middle, WidthM: q.width * q.unitM, HeightM: q.height * q.unitM}
	} else if q.corners != nil {
		shape = geo.NewPolygon(q.corners)
	}
	return geo.NewSearch(zset.Of(&q.source), shape)
}

func (q *geoQuery) write(w *resp.Writer, search geo.Search) {
	matches, details := search.Run(zset.Of(&q.source), q.Options), q.details()
	w.Array(int64(len(matches)))
	for i := 0; i < len(matches) && !w.Abandoned(); i++ {
		if details > 0 {
			w.Array(1 + details)
		}
		if w.Bulk(matches[i].Member); q.withDistance {
			writeDistance(w, matches[i].DistanceM/q.unitM)
		}
		if q.withScore {
			w.Int(int64(matches[i].Score))
		}
		if q.withPoint {
			writePoint(w, geo.At(matches[i].Score))
		}
	}
}

func (q *geoQuery) reply(c *Call) {
	search := q.search()
	if sizeBytes := q.source.SizeBytes(); search.Work() > session.StreamElements ||
		search.Work()*(sizeBytes/max(zset.Of(&q.source).Len(), 1)) > session.StreamBytes {
		q.source = q.source.Clone()
		c.Stream(sizeBytes, func(w *resp.Writer) { q.write(w, search) })
	} else {
		q.write(&c.Out, search)
	}
}

func (q *geoQuery) derivation(c *Call, key []byte) derivation {
	search, limits, event := q.search(), ops.ZSetLimits(c.Tx.Settings()), "georadiusstore"
	if q.form == geoByOptions {
		event = "geosearchstore"
	}
	return derivation{
		destination: q.destination, kind: value.ZSet, event: event,
		keys: [][]byte{key}, sources: []*value.Value{&q.source}, elements: search.Work(),
		work: func() (result value.Value, _ error) {
			const addSteps = 16
			var pacer pace.Pacer
			for _, m := range search.Run(zset.Of(&q.source), q.Options) {
				if pacer.Step(addSteps); q.storesDistance {
					m.Score = m.DistanceM / q.unitM
				}
				zset.Of(&result).Insert(m.Member, m.Score, limits)
			}
			return result, nil
		},
	}
}

func geoSearch(form geoForm) handler {
	return func(c *Call, args [][]byte) error {
		start, rest := geoQuery{form: form}, args[1:]
		if form == geoByOptions && c.Command.Flags&Write != 0 {
			start.stores, start.destination, rest = true, args[1], args[2:]
		}
		read := func() (*geoQuery, error) {
			q := start
			if err := q.parse(c, rest); err != nil {
				return nil, err
			}
			return &q, q.check(args[0])
		}
		q, err := read()
		if err != nil {
			return err
		} else if !q.stores {
			q.reply(c)
			return nil
		}
		return storeDerived(c, args, func() (d derivation, err error) {
			if q == nil { // the source has changed since it was read
				if q, err = read(); err != nil {
					return d, err
				}
			}
			d, q = q.derivation(c, rest[0]), nil
			return d, nil
		})
	}
}
