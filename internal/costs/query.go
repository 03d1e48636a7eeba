package costs

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A key is the name of a query parameter that divides a group into families.
type key struct {
	name  string
	cause cause
	// byValue is set where only some values make a view, as action=history does and action=show does not.
	byValue bool
}

// keyUse is what a group's URLs show of one parameter.
type keyUse struct {
	name   string
	urls   int
	values map[string]bool
	years  yearCount
	// These count the URLs in which the value has each shape.
	hashes, commits, numbers, actions, measures, lists, routes int
	last                                                       *url

	// A subject is what a URL is about. Where one comes back, the parameter has changed, or it has not.
	subjects         map[subject]string
	repeats, changes int
}

// A subject is a path, with the value of the parameter that names a record if there is one.
type subject struct{ path, record string }

// parameters yields the names and values in a query.
func parameters(query string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		const most = 32
		for i := 0; i < most && query != ""; i++ {
			end := strings.IndexAny(query, "&;")
			if end < 0 {
				end = len(query)
			}
			name, value, ok := strings.Cut(query[:end], "=")
			if ok && name != "" && !yield(name, value) {
				return
			}
			query = query[min(end+1, len(query)):]
		}
	}
}

// familyOf returns the pattern of the family that a query puts a URL of this group in, and the key that decided.
func (g *group) familyOf(query string) (string, key) {
	best, suffix := len(g.keys), ""
	for name, value := range parameters(query) {
		i := slices.IndexFunc(g.keys[:best], func(k key) bool { return k.name == name && (!k.byValue || actionWords[value]) })
		if i >= 0 {
			best, suffix = i, value
		}
	}
	if best == len(g.keys) {
		return g.pattern, key{cause: g.cause}
	}
	k := g.keys[best]
	if !k.byValue {
		suffix = ""
	}
	return g.pattern + "?" + k.name + "=" + suffix, k
}

// chooseKeys finds the parameters that the group's families are named for: the surest sign first, and then the most used.
func (g *group) chooseKeys(year int, siteHasHistory bool) {
	if g.cause != finite {
		return
	}
	urls := spread(filter(g.urls, func(u *url) bool { return u.query != "" && u.found }), 5000)
	uses := usesOf(urls, year)
	paths := map[string]bool{}
	for _, u := range urls {
		paths[u.path] = true
	}
	compareSubjects(urls, uses, len(paths))

	// One parameter with a few values may well select content. Several that are combined freely are filters.
	varies := func(use *keyUse) bool {
		return !contentWords.isIn(use.name) && use.changes >= 5 && 4*use.changes >= use.repeats
	}
	// One that is always there is part of the address, unless several are, on a page that also does without them.
	isConstant := func(use *keyUse) bool { return len(paths) < 4 && 10*use.urls >= 9*len(urls) }
	isForm := g.hasPlainPage() && count(filter(uses, isConstant), varies) >= 3
	isChoice := func(use *keyUse) bool { return varies(use) && (isForm || !isConstant(use)) }
	areCombined := count(uses, isChoice) >= 3

	for _, use := range uses {
		k := key{name: use.name}
		hasManySubjects := len(use.subjects) >= manyURLs/2
		switch {
		case use.years.isCalendar() && 2*use.years.all > use.urls:
			k.cause = dates
		case use.isView():
			k.cause = views
		case 2*use.hashes > use.urls && hasManySubjects && use.changes > 0:
			k.cause = versions
		case 2*use.commits > use.urls && (siteHasHistory || len(uses) > 1):
			k.cause = versions
		case isChoice(use) && areCombined:
			k.cause = filters
		case use.actions > 0:
			k.cause, k.byValue = views, true
		case isChoice(use) && hasManySubjects && 2*use.numbers < use.urls:
			k.cause = options
		}
		g.keys = append(g.keys, k)
	}
	g.sortKeys()
}

func (g *group) hasPlainPage() bool {
	return slices.ContainsFunc(g.urls, func(u *url) bool { return u.query == "" && u.found })
}

func (g *group) sortKeys() {
	slices.SortStableFunc(g.keys, func(a, b key) int { return cmp.Compare(b.cause, a.cause) })
}

// takeAsContent makes a parameter yield to the others, so that brand=acme does not shield brand=acme&size=9.
// It reports whether that changes anything.
func (g *group) takeAsContent(k key) bool {
	i := slices.Index(g.keys, k)
	if i < 0 || i+1 == len(g.keys) || g.keys[i+1].cause == finite {
		return false
	}
	g.keys[i].cause = finite
	g.sortKeys()
	return true
}

// usesOf returns the parameters that several URLs have, the most used first.
func usesOf(urls []*url, year int) []*keyUse {
	const fewest, most = 3, 64
	byName := map[string]*keyUse{}
	for _, u := range urls {
		for name, value := range parameters(u.query) {
			use := byName[name]
			if use == nil {
				use = &keyUse{name: name, values: map[string]bool{}, subjects: map[subject]string{}}
				byName[name] = use
			}
			use.add(u, value, year)
		}
	}
	uses := slices.SortedFunc(maps.Values(byName), func(a, b *keyUse) int {
		return cmp.Or(b.urls-a.urls, strings.Compare(a.name, b.name))
	})
	return filter(uses[:min(len(uses), most)], func(use *keyUse) bool { return use.urls >= fewest })
}

func (use *keyUse) add(u *url, value string, year int) {
	if use.last == u { // as in tag=red&tag=new
		use.lists++
		return
	}
	use.last = u
	use.urls++
	use.values[value] = true
	use.years.add(yearOf(value), year)
	if len(value) == len("1700000000") && isNumber(value) && timeWords.isIn(use.name) {
		seconds, _ := strconv.ParseInt(value, 10, 64)
		use.years.add(time.Unix(seconds, 0).Year(), year)
	}
	switch {
	case isHash(value):
		use.hashes++
		if isCommit(value) {
			use.commits++
		}
	case isNumber(value):
		use.numbers++
	case actionWords[value]:
		use.actions++
	case measurePattern.MatchString(value):
		use.measures++
	case strings.Contains(value, "/") && (u.path == "/" || hasSuffix(u.path, scripts)):
		use.routes++
	case listPattern.MatchString(value):
		use.lists++
	}
}

// isView reports whether the parameter's name or its values show that it names no content.
func (use *keyUse) isView() bool {
	isRoute := use.name == "q" && 2*use.routes > use.urls // as in ?q=node/7
	isSession := sessionWords.isIn(use.name) && 2*use.numbers < use.urls
	isList := !contentWords.isIn(use.name) && 2*use.lists > use.urls
	return (isViewKey(use.name) && !isRoute) || isSession || isList || 2*use.measures > use.urls
}

// compareSubjects counts, for each parameter, how often it changes while the subject stays the same.
// Of a URL's parameters, the one with the most values is taken to name the record, as title= or topic= does.
func compareSubjects(urls []*url, uses []*keyUse, paths int) {
	byName, records := map[string]*keyUse{}, map[string]int{}
	for _, use := range uses {
		byName[use.name] = use
		isView := use.isView() || 2*use.hashes > use.urls || 2*use.years.all > use.urls
		if !isView && len(use.values) >= max(2*manyURLs, paths) {
			records[use.name] = len(use.values)
		}
	}
	for _, u := range urls {
		about, recordKey := subject{path: u.path}, ""
		for name, value := range parameters(u.query) {
			if records[name] > records[recordKey] {
				about.record, recordKey = value, name
			}
		}
		for name, value := range parameters(u.query) {
			use := byName[name]
			if use == nil {
				continue
			}
			if last, ok := use.subjects[about]; ok {
				use.repeats++
				if last != value {
					use.changes++
				}
			}
			use.subjects[about] = value
		}
	}
}
