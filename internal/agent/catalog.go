package agent

import (
	_ "embed"
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

//go:embed clients.csv
var clientsCSV string

var builtin = sync.OnceValue(func() *catalog {
	c, err := parseCatalog(clientsCSV)
	if err != nil {
		panic("agent: clients.csv: " + err.Error())
	}
	return c
})

// row is a known client and the way to recognise it. The head of clients.csv explains the marks.
type row struct {
	Client
	pages   []string
	signsAs []string
	common  bool
	library bool
	wiki    bool
	brand   bool
	taught  bool // named by the operator, and not in clients.csv
}

// catalog holds the known clients. It does not change once it is built.
type catalog struct {
	rows     []*row
	byName   map[string]*row // keys are in lower case
	byPage   map[string]*row
	bySigner map[string]*row
}

func parseCatalog(text string) (*catalog, error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comment, reader.FieldsPerRecord = '#', -1
	records, err := reader.ReadAll()
	if err != nil {
		return nil, err
	}
	rows := make([]*row, len(records))
	for i, record := range records {
		rows[i], err = parseRow(record)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", record[0], err)
		}
	}
	return newCatalog(rows), nil
}

func parseRow(record []string) (*row, error) {
	if len(record) < 3 {
		return nil, errors.New("a row starts with name, kind and operator")
	}
	kind, err := ParseKind(record[1])
	if err != nil {
		return nil, err
	}
	r := newRow(record[0], kind)
	r.Operator = record[2]
	flags := map[string]*bool{
		"nodelay": &r.IgnoresCrawlDelay,
		"nostar":  &r.IgnoresStar,
		"links":   &r.OpensLinks,
		"indexes": &r.ReadsIndexes,
		"partial": &r.Proof.Partial,
		"brand":   &r.brand,
		"common":  &r.common,
		"library": &r.library,
		"wiki":    &r.wiki,
	}
	lists := map[string]*[]string{
		"also":     &r.Names,
		"fallback": &r.Fallbacks,
		"shares":   &r.SharesHeaderWith,
		"ranges":   &r.Proof.Ranges,
		"domain":   &r.Proof.Domains,
		"page":     &r.pages,
		"signs":    &r.signsAs,
	}
	for _, mark := range record[3:] {
		key, value, _ := strings.Cut(mark, "=")
		switch {
		case flags[key] != nil:
			*flags[key] = true
		case lists[key] != nil:
			*lists[key] = append(*lists[key], value)
		default:
			return nil, fmt.Errorf("unknown mark %q", mark)
		}
	}
	r.library = r.library || r.wiki
	r.Names = slices.Clip(r.Names) // so that no caller's append writes to a shared array
	return r, nil
}

func newRow(name string, kind Kind) *row {
	return &row{Client: Client{Name: name, Kind: kind, Known: true, Names: []string{name}}}
}

func newCatalog(rows []*row) *catalog {
	c := &catalog{rows: rows, byName: make(map[string]*row, len(rows)), byPage: map[string]*row{}, bySigner: map[string]*row{}}
	for _, r := range rows {
		for _, name := range r.Names {
			c.byName[lower(name)] = r
		}
		for _, page := range r.pages {
			c.byPage[page] = r
		}
		for _, host := range r.signsAs {
			c.bySigner[host] = r
		}
	}
	return c
}

// teach returns a copy of c in which the given names have the given kinds.
func (c *catalog) teach(kinds map[string]Kind) *catalog {
	rows := slices.Clone(c.rows)
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		i := slices.IndexFunc(rows, func(r *row) bool { return containsFold(r.Names, name) })
		if i < 0 {
			r := newRow(name, kinds[name])
			r.taught = true
			rows = append(rows, r)
			continue
		}
		changed := *rows[i]
		changed.Kind = kinds[name]
		rows[i] = &changed
	}
	return newCatalog(rows)
}

// lookup returns the row that a product names, or nil. Only a slash shows
// where a name ends, so without one a remark may follow: "Yahoo! Slurp China".
func (c *catalog) lookup(p *product) *row {
	r := c.byName[p.key]
	if r != nil {
		return r
	}
	if last := c.byName[p.key[strings.LastIndexByte(p.key, ' ')+1:]]; last != nil && last.wiki {
		return last // it follows its script's name, which may have no version: "FooBot mwclient/0.11"
	}
	if p.slashed {
		return nil
	}
	for key := p.key; strings.Contains(key, " "); {
		key = key[:strings.LastIndexByte(key, ' ')]
		r = c.byName[key]
		if r != nil && !r.common && !r.taught {
			return r
		}
	}
	return nil
}

// hasBotName reports whether r crawls under a name that no person's browser or app has.
// To be in the catalog is not enough: Yandex and Cursor make browsers too.
func (r *row) hasBotName() bool {
	return r.Kind.Crawls() && !r.common && hasAny(lower(r.Name), botWords)
}
