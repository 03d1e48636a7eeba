package costs

import (
	"fmt"
	"strings"
)

func repositories(n int) map[string][]string {
	var names []string
	for i := range n {
		names = append(names, fmt.Sprintf("%s%d/%s-%d", nouns[i/3%len(nouns)], i/90, nouns[i*7%len(nouns)], i))
	}
	return map[string][]string{"repo": names}
}

func forge(name string, values map[string][]string) site {
	return site{
		name: name, values: values, preset: "gitea",
		content: strings.Fields(`/ /explore/repos /{repo} /{repo}/issues /{repo}/issues/{1-400} /{repo}/pulls/{1-400} /{repo}/releases
			/{repo}/src/branch/main/{file} /{repo}/src/branch/main/{file} /{repo}/wiki/{slug} /{repo}/issues?page={1-9}
			/{repo}/releases/download/v{1-9}.{0-9}/{word}.tar.gz`),
		endless: strings.Fields(`/{repo}/blame/commit/{sha}/{file} /{repo}/blame/commit/{sha}/{file} /{repo}/blame/branch/main/{file}
			/{repo}/src/commit/{sha}/{file} /{repo}/raw/commit/{sha}/{file} /{repo}/commits/commit/{sha}/{file}
			/{repo}/commit/{sha}[?style=split] /{repo}/compare/{sha}...{sha} /{repo}/archive/{sha}.{zip|tar.gz|bundle}
			/{repo}/issues?q=&type=all&sort={latest|oldest|mostcomment}&state={open|closed}&labels={1-30}&milestone={0-5}`),
	}
}

func cgit(name, prefix string, repos ...string) site {
	return site{
		name: name, values: map[string][]string{"repo": repos, "at": {prefix}}, preset: strings.TrimSuffix("cgit "+prefix+"/", " /"),
		content: strings.Fields(`{at}/ {at}/{repo}/ {at}/{repo}/about/ {at}/{repo}/refs/ {at}/{repo}/log/ {at}/{repo}/tree/ {at}/{repo}/tree/{file}`),
		endless: strings.Fields(`{at}/{repo}/commit/[{file}]?[h={word}&]id={sha} {at}/{repo}/diff/[{file}]?id={sha}[&id2={sha}]
			{at}/{repo}/tree/{file}?[h={word}&]id={sha} {at}/{repo}/log/{file}?id={sha}[&showmsg=1][&ofs={1-9}00] {at}/{repo}/plain/{file}?id={sha}
			{at}/{repo}/blame/{file}?id={sha} {at}/{repo}/patch/?id={sha} {at}/{repo}/snapshot/{word}-{sha}.tar.gz`),
	}
}

func wiki(name, article, script string) site {
	return site{
		name: name, values: map[string][]string{"article": {article}, "script": {script}, "title": {"{word}_{word}[_{1-20}]"}}, preset: "mediawiki",
		content: strings.Fields(`{article}Main_Page {article}{title} {article}{title} {article}{title} {article}Category:{word}`),
		endless: strings.Fields(`{script}?title={title}&oldid={1-900000} {script}?title={title}&diff={prev|next}&oldid={1-900000}
			{script}?title={title}&action=history[&offset={1-9000000}&limit={20|50|500}] {script}?title={title}&action=edit[&section={1-9}]
			{script}?title=Special:RecentChangesLinked/{title}&days={1|7|30}&limit={50|100|500}[&hidebots={0|1}][&hideminor={0|1}]
			{script}?title=Special:UserLogin&returnto={title}`),
	}
}

var sites = []site{
	forge("forge with 600 repositories", repositories(600)),
	forge("forge with 12 repositories", repositories(12)),
	forge("forge with 2 repositories", repositories(2)),
	forge("forge with 1 repository", repositories(1)),
	forge("forge with forks", map[string][]string{"repo": {"{ann|bob|eve|joe}/{lib|app|site|tool|compare}"}}),
	cgit("cgit", "", "linux.git", "tools.git", "site.git", "{word}.git"),
	cgit("cgit with 1 repository", "/cgit", "project"),
	cgit("cgit with sections", "/pub/scm", "{word}.git", "{libs|apps}/{word}.git"),
	wiki("wiki", "/wiki/", "/w/index.php"),
	wiki("wiki with long URLs", "/index.php?title=", "/index.php"),
	{
		name: "wiki in German", preset: "mediawiki", values: map[string][]string{"title": {"{word}_{word}[_{1-20}]"}},
		content: strings.Fields(`/wiki/Hauptseite /wiki/{title} /wiki/{title} /wiki/Kategorie:{word} /wiki/Benutzer:{word}[/{word}]
			/index.php?title=Kategorie:{word}&pagefrom={title}`),
		endless: strings.Fields(`/wiki/Spezial:{Linkliste|%C3%84nderungen_an_verlinkten_Seiten|Zitierhilfe}/{title} /wiki/Spezial:{word}
			/index.php?title=Spezial:Linkliste/{title}&{hidelinks|hidetrans|hideredirs}=1 /index.php?title=Spezial:Logbuch&page={title}
			/index.php?title={title}&action=history`),
	},
	{
		name:    "calendar with categories",
		content: strings.Fields(`/event/{slug}/ /events/ /events/category/{word}/`),
		endless: strings.Fields(`/events/category/{word}/{1950-2120}-{01-12}-{01-28}/`),
	},
	{
		name:    "family trees",
		content: strings.Fields(`/tree/{word}/individual/X{1-90000}/{slug} /tree/{word}/family/F{1-90000}`),
		endless: strings.Fields(`/tree/{word}/{ancestors|descendants}-tree-{2-30}/X{1-90000} /tree/{word}/relationships-{2-9}-{2-9}/X{1-900}/X{1-900}`),
	},
	{
		name:    "records with tools",
		content: strings.Fields(`/Record/{1-900000} /Record/{1-900000}/{Holdings|Details} /tag/{word}/`),
		endless: strings.Fields(`/Record/{1-900000}/{Cite|Email|Save} /Record/{1-900000}/Export?style={word} /tag/{word}+{word}[+{word}]/`),
	},
	{
		name: "forge with a flood on archives", preset: "gitea",
		values:  repositories(12),
		content: forge("", nil).content,
		endless: strings.Fields(`/{repo}/archive/{sha}.{zip|tar.gz} /{repo}/archive/v{1-9}.{0-30}.{zip|tar.gz}`),
	},
	{
		name:    "shop",
		content: strings.Fields(`/ /product/{slug} /product/{slug} /category/{word} /category/{word}?page={2-9} /product/{slug}?utm_source={word} /about`),
		endless: strings.Fields(`/category/{word}?filter_colour={word}[,{word}][&filter_size={1-12}][&orderby={price|date}][&page={2-9}]
			/category/{word}?[filter_brand={word}&]min_price={1-200}&max_price={200-900} /category/{word}?orderby={price|date|rating}[&page={2-9}]
			/category/{word}?filter_size={1-12}[&filter_colour={word}]`),
	},
	{
		name:    "shop whose filters have no telling names",
		content: strings.Fields(`/ /artikel/{slug}-{1-9000}.html /c/{word}/ /c/{word}/?page={2-9}`),
		endless: strings.Fields(`/c/{word}/?farbe={word}[&groesse={30-48}][&marke={word}][&reihe={auf|ab}]
			/c/{word}/?marke={word}[&stoff={word}][&groesse={30-48}] /c/{word}/?groesse={30-48}[&reihe={auf|ab}]`),
	},
	{
		name:    "calendar",
		content: strings.Fields(`/ /events/ /events/{slug} /event/{1-3000} /news/{2015-2026}/{01-12}/{slug}`),
		endless: strings.Fields(`/events/{1950-2120}-{01-12}-{01-28}/ /calendar/{1950-2120}/{01-12}[/{01-28}]
			/agenda?date={1950-2120}-{01-12}-{01-28}[&view={day|week}]`),
	},
	{
		name:    "library",
		content: strings.Fields(`/ /record/{1-1000000} /record/{1-1000000} /item/{md5} /author/{slug} /opac/detail.pl?number={1-1000000}`),
		endless: strings.Fields(`/search?q={word}[+{word}][&f%5Bformat%5D={book|map}][&f%5Byear%5D={1900-2020}][&sort=year]
			/catalog?f%5Bsubject%5D={word}[&f%5Blanguage%5D={en|de|fr}][&f%5Bplace%5D={word}][&page={1-50}]`),
	},
	{
		name:    "blog",
		content: strings.Fields(`/ /{2005-2026}/{01-12}/{01-28}/{slug}/ /{2005-2026}/{01-12}/ /tag/{word}/[page/{2-9}/] /?p={1-9000} /comic/{2005-2026}-{01-12}-{01-28}`),
	},
	{
		name:    "documentation",
		content: strings.Fields(`/ /{en|de|fr}/{latest|v1.0|v1.1|v2.0|v2.1}/{dir}/[{dir}/]{word}.html /api/{word}/{diff|commit|search|filter|compare}/{word}`),
	},
	{
		name: "records with many forms of name",
		content: strings.Fields(`/paste/{md5} /doc/{sha} /photo/{short}/{slug} /view.php?id={md5} /archive/{md5}/ /compare/{word}-vs-{word}
			/index.php?option=content&view=article&id={1-9000}[&menu=3] /read?book={word}&chapter={1-50} /files/{word}-{1-9}.{0-9}.tar.gz /item/{1900-2200}
			/?q=node/{1-9000} /story.pl?sid={1-9000} /bill?session={100-118}&number={1-5000} /book?isbn={1000000000-4000000000}`),
	},
	{
		name:   "forge with nested groups",
		values: map[string][]string{"repo": {"core/{word}", "{word}/{word}", "{word}/{dir}/{word}"}},
		content: strings.Fields(`/explore /{repo} /{repo}/-/issues/{1-900} /{repo}/-/merge_requests/{1-900} /{repo}/-/blob/main/{file}
			/{repo}/-/tree/main/{dir} /{repo}/-/issues`),
		endless: strings.Fields(`/{repo}/-/blame/{sha}/{file} /{repo}/-/commit/{sha}[?view=parallel] /{repo}/-/commits/{sha}/{file}
			/{repo}/-/compare/{sha}...{sha} /{repo}/-/archive/{sha}/{word}-{sha}.{zip|tar.gz} /{repo}/-/raw/{sha}/{file}
			/{repo}/-/issues?label_name%5B%5D={word}[&sort=created_date][&state=closed] /{repo}/-/merge_requests/{1-900}/diffs?commit_id={sha}`),
	},
	{
		name: "forge in one script", preset: "gitweb /gitweb/",
		content: strings.Fields(`/gitweb/ /gitweb/?p={word}.git;a=summary /gitweb/?p={word}.git;a=tree /gitweb/?p={word}.git;a=blob;f={file}`),
		endless: strings.Fields(`/gitweb/?p={word}.git;a={commit|commitdiff|snapshot|log};h={sha} /gitweb/?p={word}.git;a={blob|blame|history};f={file};hb={sha}`),
	},
	{
		name:    "tracker with numbered revisions",
		content: strings.Fields(`/ /wiki/{slug} /ticket/{1-9000} /browser/trunk/{file} /roadmap`),
		endless: strings.Fields(`/changeset/{1-30000}[/trunk/{file}] /browser/trunk/{file}?rev={1-30000}[&order=name] /log/trunk/{file}?rev={1-30000}
			/wiki/{slug}?action=diff&version={1-40} /query?status={new|closed}[&owner={word}][&component={word}]&order={id|priority}
			/timeline?from={2005-2026}-{01-12}-{01-28}T{10-23}%3A{10-59}&precision=second`),
	},
	{
		name:    "forum with sessions",
		content: strings.Fields(`/ /viewforum.php?f={1-25}[&start={1-9}0] /viewtopic.php?[f=3&]t={1-9000}[&start={1-9}0] /viewtopic.php?p={1-90000}`),
		endless: strings.Fields(`/viewtopic.php?[f=3&]t={1-9000}&sid={md5} /viewforum.php?f={1-25}&sid={md5} /ucp.php?mode=login&sid={md5}
			/viewforum.php?f={1-25}&sk={a|t|r|s}&sd={a|d}[&st={0|7|30}][&start={1-9}0] /search.php?author_id={1-900}&sr=posts&sid={md5}`),
	},
	{
		name:    "forum with orders",
		content: strings.Fields(`/ /forums/{word}.{1-2}/[page-{2-40}] /threads/{slug}.{1-90000}/[page-{2-9}] /members/{word}.{1-900}/`),
		endless: strings.Fields(`/forums/{word}.{1-2}/[page-{2-40}]?order={title|views|replies}&direction={asc|desc}[&prefix_id={1-9}]
			/search/{1-900000}/?q={word}&o={date|relevance} /threads/{slug}.{1-90000}/?order=votes`),
	},
	{
		name: "wiki with namespaces", preset: "dokuwiki",
		content: strings.Fields(`/doku.php?id={dir}:{slug} /doku.php?id=start`),
		endless: strings.Fields(`/doku.php?id={dir}:{slug}&rev={1400000000-1700000000}[&do=diff] /doku.php?id={dir}:{slug}&do={revisions|edit|backlink|login|index}
			/doku.php?id={dir}:{slug}&do=media&ns={dir}[&tab_files={files|upload}][&image={word}.png]`),
	},
	{
		name:    "houses for sale",
		content: strings.Fields(`/ /property/{1-90000}/{slug} /agents/{slug} /listings /listings?page={2-50}`),
		endless: strings.Fields(`/listings?city={word}&beds={1-6}&baths={1-4}&type={house|flat|land}[&page={2-9}]
			/map?lat={40-50}.{1000-9999}&lng={1-9}.{1000-9999}&zoom={8-18}`),
	},
	{
		name:    "shop with filters in its paths",
		content: strings.Fields(`/ /p/{slug}-{1-9000} /shop/{dir} /shop/{dir}/page/{2-9}`),
		endless: strings.Fields(`/shop/{dir}/colour/{word}[/size/{30-48}][/brand/{word}] /shop/{dir}/size/{30-48}[/brand/{word}][/colour/{word}]
			/shop/{dir}/brand/{word}/colour/{word}[/size/{30-48}]`),
	},
	{
		name:    "shop with named filters in its paths",
		content: strings.Fields(`/ /p/{slug} /c/{dir}/ /c/{dir}/page-{2-9}/ /guides/{slug}/{slug}/ /guides/{slug}/`),
		endless: strings.Fields(`/c/{dir}/colour-{word}/[size-{30-48}/][brand-{word}/] /c/{dir}/size-{30-48}/[brand-{word}/] /c/{dir}/brand-{word}/[colour-{word}/]`),
	},
	{
		name:    "forge with terse paths",
		values:  repositories(12),
		content: strings.Fields(`/{repo} /{repo}/tickets/{1-900} /{repo}/files/{file}`),
		endless: strings.Fields(`/{repo}/at/{sha}/{file} /{repo}/at/{sha}/{file} /{repo}/c/{sha} /{repo}/patch/{sha}.txt`),
	},
	{
		name:    "room bookings",
		content: strings.Fields(`/ /rooms/{word} /help/{slug} /view_entry.php?id={1-9000}`),
		endless: strings.Fields(`/day.php?year={1990-2060}&month={1-12}&day={1-28}&area={1-4} /month.php?year={1990-2060}&month={1-12}[&room={1-9}]
			/rooms/{word}/availability?start={1700000000-2900000000} /events/month/{1990-2060}-{01-12}/`),
	},
	{
		name: "mailing lists and a gallery",
		content: strings.Fields(`/pipermail/{word}/{2001-2026}-{January|June}/{000001-099999}.html /list/{word}/message/{sha}/ /list/{word}/{2001-2026}/{1-12}/
			/album/{word}?photo={1-90000} /users/{word}/photos/{short} /recipes/{slug}?lang={en|de|fr}`),
	},
	{
		name:    "bug tracker",
		content: strings.Fields(`/ /show_bug.cgi?id={1-90000} /describecomponents.cgi?product={word} /attachment.cgi?id={1-90000}`),
		endless: strings.Fields(`/buglist.cgi?product={word}[&component={word}][&bug_status={NEW|FIXED}][&order=changeddate][&assigned_to={word}]
			/buglist.cgi?quicksearch={word}+{word}`),
	},
	{
		name:    "blog with a calendar",
		content: strings.Fields(`/ /{2010-2025}/{01-12}/{slug}/ /event/{slug}/ /events/ /category/{word}/`),
		endless: strings.Fields(`/events/{2000-2060}-{01-12}-{01-28}/[?ical=1]
			/events/list/?tribe-bar-date={2000-2060}-{01-12}-{01-28}[&eventDisplay=past]
			/events/category/{word}/day/{2000-2060}-{01-12}-{01-28}/ /?s={word}+{word}`),
	},
	{
		name:    "shop with filters in one parameter",
		content: strings.Fields(`/ /{1-40}-{dir} /{dir}/{1-9000}-{slug}.html /{1-40}-{dir}?page={2-5}`),
		endless: strings.Fields(`/{1-40}-{dir}?q=Size-{S|M|L}/Colour-{word}[/Brand-{word}][&order=product.price.asc]
			/{1-40}-{dir}?order=product.{name|price}.{asc|desc}[&resultsPerPage={12|24|99}]`),
	},
	{
		name:    "shop with numbered filters",
		content: strings.Fields(`/ /{slug}.html /{dir}/{word}.html /{dir}/{word}.html?p={2-6}`),
		endless: strings.Fields(`
			/{dir}/{word}.html?color={40-70}[&size={160-180}][&price={1-9}0-{1-9}00][&material={1-30}][&product_list_order=name]
			/{dir}/{word}.html?size={160-180}[&climate={200-210}]`),
	},
	{
		name:    "forge with short hashes",
		content: strings.Fields(`/ /{word}/ /{word}/file/tip/{file} /{word}/tags`),
		endless: strings.Fields(`/{word}/rev/{short} /{word}/annotate/{short}/{file} /{word}/diff/{short}/{file} /{word}/log/{short}/{file}
			/{word}/comparison/{short}/{file}`),
	},
	{
		name:    "browser of numbered revisions",
		content: strings.Fields(`/viewvc/ /viewvc/{dir}/trunk/{file} /viewvc/{dir}/trunk/`),
		endless: strings.Fields(`/viewvc/{dir}/trunk/{file}?revision={1-9000}&view=markup[&pathrev={1-9000}]
			/viewvc/{dir}/trunk/{file}?r1={1-9000}&r2={1-9000} /viewvc/{dir}/trunk/{file}?annotate={1-9000}
			/viewvc/{dir}/trunk/?sortby={date|rev}&pathrev={1-9000}`),
	},
	{
		name:    "recipes",
		content: strings.Fields(`/ /recipe/{slug} /recipes /tag/{word}`),
		endless: strings.Fields(`/recipes?tags={word},{word}[,{word}] /recipes?ingredient={word}&ingredient={word}[&ingredient={word}]`),
	},
	{
		name:    "jobs",
		content: strings.Fields(`/ /job/{1-90000}-{slug} /company/{word} /jobs`),
		endless: strings.Fields(`/jobs?k={word}&l={word}&radius={5|10|25|50}[&remote=1][&page={1-20}] /jobs?l={word}&salary={2-9}0000`),
	},
	{
		name:    "wiki with actions",
		content: strings.Fields(`/ /{word}_{word} /{word}/{word}`),
		endless: strings.Fields(`/{word}_{word}?action={diff|info|recall|edit|AttachFile|raw|LikePages}[&rev={1-50}] /{word}_{word}?highlight={word}`),
	},
	{
		name:    "search in the path",
		content: strings.Fields(`/ /item/{1-900000} /collections/{word}`),
		endless: strings.Fields(`/search/{word}+{word}[/page/{2-9}] /compare/{1-9000}/{1-9000}`),
	},
	{
		name:    "calendar in a query",
		content: strings.Fields(`/ /events/{slug} /calendar`),
		endless: strings.Fields(`/calendar?month={1990-2040}-{01-12} /calendar/day/{1990-2040}{01-12}{01-28} /calendar?y={1990-2040}&m={1-12}`),
	},
	{
		name: "content that looks like filters and dates",
		content: strings.Fields(`/law/{1950-2025}/{1-200}/section/{1-90} /bible?book={word}&chapter={1-50}&verse={1-30}
			/parts?make={word}&model={word}&year={1990-2025} /weather/{word}/{2000-2025}-{01-12}-{01-28}
			/{en|de}/dict/{word}?from={en|de}&to={fr|es} /user/{word}?tab={posts|about} /map/{1-18}/{1900-2200}/{1900-2200}.png
			/course/{1000-4000}/{1-12}`),
	},
}
