package console

import (
	"net/http"
	"slices"
	"time"

	"github.com/sheafdb/sheaf/internal/acl"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
)

// A part is something of a key that is shown in pages.
type part struct {
	name string
	// command is what a user must be able to run to see it. The key goes after the first word.
	command []string
	read    func(p *pager, v *value.Value) error
}

// deadPart is read from the key that holds the dead letters, whichever key's page it is on.
const deadPart = "dead"

var (
	listCommand, streamCommand = []string{"LRANGE", "0", "-1"}, []string{"XRANGE", "-", "+"}

	// partsOf has the parts of each kind of key. Its page opens on the first.
	partsOf = map[value.Kind][]part{
		value.String: {{"value", []string{"GET"}, (*pager).bytes}},
		value.Set:    {{"members", []string{"SSCAN", "0"}, (*pager).members}},
		value.Hash:   {{"fields", []string{"HSCAN", "0"}, (*pager).fields}},
		value.ZSet:   {{"scores", []string{"ZRANGE", "0", "-1"}, (*pager).scores}},
		value.Stream: {{"entries", streamCommand, (*pager).entries}, {deadPart, streamCommand, (*pager).letters}},
		value.List: {
			{"ready", listCommand, (*pager).elements},
			{"leased", []string{"LLEASES"}, (*pager).leased},
			{"scheduled", []string{"LLEASES"}, (*pager).scheduled},
			{deadPart, listCommand, (*pager).elements},
		},
	}
)

// A keyPage is a key, and one page of one of its parts.
type keyPage struct {
	Name piece `json:"name"`
	// Key is nil if there is none. The page is then that of an empty list, which may have dead letters.
	Key   *keyRow `json:"key"`
	Queue *queue  `json:"queue"`
	// Elsewhere is where a cluster keeps the key, if not in this group.
	Elsewhere string   `json:"elsewhere,omitempty"`
	Parts     []string `json:"parts"`
	Part      string   `json:"part"`
	// DeadKeys are where a list's dead letters were found, and Dead is the one that is shown.
	DeadKeys []keyRow `json:"deadKeys"`
	Dead     *keyRow  `json:"dead"`
	// Refusal is why the user may not see this part.
	Refusal string `json:"refusal,omitempty"`
	Actions bool   `json:"actions"`
	CostMS  int64  `json:"cost"`
	*pager

	name keyName
}

func (c *Console) key(r *http.Request) (any, error) { return c.openKey(r, nil) }

// element returns a piece of the element that has a digest, in the page that the request names.
func (c *Console) element(r *http.Request) (any, error) {
	from, err := number("offset", r.FormValue("from"))
	if err != nil {
		return nil, err
	}
	var found *piece
	page, err := c.openKey(r, func(raw []byte, digest string) {
		if found == nil && digest == r.FormValue("digest") {
			found = new(pieceOf(raw, from, pieceBytes))
			found.Digest = digest
		}
	})
	switch {
	case err != nil:
		return nil, err
	case page.Refusal != "":
		return nil, refusal{http.StatusForbidden, page.Refusal}
	case found == nil:
		return nil, refuse(http.StatusGone, "this element is no longer on this page")
	}
	return found, nil
}

// openKey reads the page that a request names. see, if set, is lent each element on it.
func (c *Console) openKey(r *http.Request, see func(raw []byte, digest string)) (*keyPage, error) {
	name, err := c.keyOf(r, "key")
	if err == nil && !c.mayOpen(r, name) {
		c.logRefusal(r, acl.DeniedKey, string(name.key), userOf(r).Name)
		err = refuse(http.StatusForbidden, "this user may not open %s: that takes the right to read it, and SCAN or TYPE", name.Name)
	}
	if err != nil {
		return nil, err
	}
	page := &keyPage{
		Name: pieceOf(name.key, 0, maxNameBytes), Actions: c.keyspace.Settings().Get().HTTPActions, name: name,
		pager: &pager{ctx: r.Context(), cursor: r.FormValue("cursor"), byTries: r.FormValue("order") == "tries", see: see},
	}
	subject, err := c.describeKey(r, page)
	if err != nil {
		return nil, err
	}
	chosen := page.choosePart(r.FormValue("part"), &subject)
	if page.Queue != nil {
		if page.DeadKeys, err = c.deadKeys(r, page.Queue); err != nil {
			return nil, err
		}
		if chosen.name == deadPart {
			if subject, err = c.chooseDeadKey(r, page); err != nil {
				return nil, err
			}
			chosen = partNamed(deadPart, subject.kind)
		}
	}
	if subject.row == nil {
		return page, nil
	}
	if err := c.permit(r, chosen.command[0], append([]string{string(subject.row.key)}, chosen.command[1:]...)...); err != nil {
		page.Refusal = err.Error()
		return page, nil
	}
	began := time.Now()
	page.nowMS = subject.nowMS
	err = chosen.read(page.pager, &subject.value)
	page.CostMS = time.Since(began).Milliseconds()
	return page, err
}

// A snapshot is a key at one moment, to be read without a lock. A missing key is a list without a row.
type snapshot struct {
	row   *keyRow
	kind  value.Kind
	value value.Value
	nowMS int64
}

func snapshotOf(tx *keyspace.Tx, k *keyspace.Key) snapshot {
	if k == nil {
		return snapshot{kind: value.List}
	}
	s := snapshot{row: new(describe(tx, k)), kind: k.Kind(), nowMS: tx.Now()}
	if s.kind != value.String { // see window
		s.value = k.Value.Clone()
	}
	return s
}

// describeKey fills in the head of a page.
func (c *Console) describeKey(r *http.Request, page *keyPage) (s snapshot, err error) {
	known := c.survey.results()
	q := known.queue(page.name)
	err = c.lookAt(r.Context(), page.name, func(tx *keyspace.Tx, k *keyspace.Key) {
		if s = snapshotOf(tx, k); s.kind == value.List {
			q.measure(tx, k)
			page.Queue = &q
		} else if s.kind == value.String {
			page.copyWindow(&k.Value)
		}
		if tx.Hides(page.name.key) {
			page.Elsewhere = c.whereIs(page.name.key)
		}
	})
	page.Key = s.row
	return s, err
}

// choosePart settles on the part that is wanted or, if the key has none such, on its first.
func (page *keyPage) choosePart(wanted string, s *snapshot) part {
	for _, p := range partsOf[s.kind] {
		if p.name != deadPart || mayHaveDeadLetters(s) {
			page.Parts = append(page.Parts, p.name)
		}
	}
	if page.Part = wanted; !slices.Contains(page.Parts, wanted) {
		if page.Part = page.Parts[0]; wanted != "" {
			page.cursor = "" // it was the other part's
		}
	}
	return partNamed(page.Part, s.kind)
}

func partNamed(name string, kind value.Kind) part {
	parts := partsOf[kind]
	return parts[max(slices.IndexFunc(parts, func(p part) bool { return p.name == name }), 0)]
}
