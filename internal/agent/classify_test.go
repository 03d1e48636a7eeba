package agent

import (
	"slices"
	"strings"
	"testing"
)

const (
	webkit  = " AppleWebKit/537.36 (KHTML, like Gecko) "
	chrome  = "Mozilla/5.0 (Windows NT 10.0; Win64; x64)" + webkit + "Chrome/140.0.0.0 Safari/537.36"
	safari  = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.5 Safari/605.1.15"
	iosView = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Mobile/15E148"
	macView = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko)"
)

func android(model string) string {
	return "Mozilla/5.0 (Linux; Android 14; " + model + ")" + webkit + "Chrome/140.0.0.0 Mobile Safari/537.36"
}

func androidView(app string) string { return android("SM-S918B Build/UP1A.231005.007; wv") + " " + app }

func electron(app string) string {
	return "Mozilla/5.0 (X11; Linux x86_64)" + webkit + app + " Chrome/138.0.7204.251 Electron/37.6.0 Safari/537.36"
}

var browsers = []string{
	chrome,
	safari,
	"Mozilla/5.0 (X11; Ubuntu; Linux x86_64; rv:143.0) Gecko/20100101 Firefox/143.0",
	"Mozilla/5.0 (Windows NT 10.0; Trident/7.0; rv:11.0) like Gecko",
	"Mozilla/4.0 (compatible; MSIE 8.0; Windows NT 6.1; Trident/4.0; http://toolbar.example; .NET CLR 2.0.50727)",
	"Mozilla/5.0 (compatible; Konqueror/4.5; Linux) KHTML/4.5.4 (like Gecko)",
	"Opera/9.80 (Android; Opera Mini/36.2.2254/119.132; U; id) Presto/2.12.423 Version/12.16",
	"UCWEB/2.0 (Java; U; MIDP-2.0; en-US; Nokia) U2/1.0.0 UCBrowser/9.4.1.377 U2/1.0.0 Mobile",
	"Nokia110/2.0 (03.47) Profile/MIDP-2.1 Configuration/CLDC-1.1",

	// Browsers of companies that also run crawlers.
	chrome + " YaBrowser/25.8.0.0 Yowser/2.5",
	chrome + " SE 2.X MetaSr 1.0",
	chrome + " Comet/140.0",
	safari + " Ddg/18.5",
	safari + " ChatGPT Atlas/1.2025",
	android("K") + " DuckDuckGo/5",
	android("K") + " (Ecosia android@140.0.0.0)",
	android("K") + " YandexSearch/25.91 YandexSearchBrowser/25.91",
	android("K") + " Yandex/25.1",
	android("K") + " SogouMSE,SogouMobileBrowser/5.28.12",
	android("K") + " Daum/8.1",
	androidView("T7/13.76 SP-engine/2.100.0 baiduboxapp/13.76.0.10 (Baidu; P1 14) NABar/1.0"),
	iosView + " Safari/605.1 NAVER(inapp; search; 2000; 12.12.5; 15PRO)",
	iosView + " GSA/385.0.803296417 Safari/604.1",

	// Web views in apps.
	iosView,
	iosView + " Instagram 396.0.0.28.80 (iPhone16,1; iOS 18_5; en_US; en; scale=3.00; 1179x2556; IABMV/1)",
	iosView + " [FBAN/FBIOS;FBAV/520.0.0.38.101;FBDV/iPhone15,2;FBSN/iOS;FBLC/en_US]",
	iosView + " Snapchat/13.55.0.48 (like Safari/8621.2.5.10.10, panda)",
	iosView + " [LinkedInApp]/9.31.2",
	iosView + " [Pinterest/iOS]",
	iosView + " Safari Line/15.13.0",
	iosView + " Tweetbot/7.3",
	iosView + " Feedly/90.0",
	iosView + " Instapaper/9.0 (https://www.instapaper.com)",
	macView + " SwitchBot/9.1",
	macView + " Mobile/15E148 SwitchBot/9.1",
	iosView + " Shop/2.1 (https://shop.example/app)",
	androidView("musical_ly_2024106030 JsSdk/1.0 AppName/musical_ly ByteLocale/en BytedanceWebview/d8a21c6"),
	androidView("XWEB/1380143 MMWEBSDK/20250503 MicroMessenger/8.0.61.2880(0x28003D57) WeChat/arm64"),
	androidView("[Pinterest/Android]"),
	androidView("Spider Solitaire/3.1"),
	androidView("okhttp/4.12.0"),
	strings.Replace(android("K"), "Chrome", "Version/4.0 Chrome", 1) + " Chatbot/2.0",
	android("K") + " WhatsApp/2.25.24.78",

	// Desktop apps, some of which share a name with a bot.
	electron("Code/1.104.0"),
	electron("Cursor/1.6.27"),
	electron("Trae/1.100.3"),
	electron("Claude/0.13.11"),
	electron("Operator/2.0"),
	electron("Slack/4.46.99"),
	electron("Streamlabs Chatbot/1.0"),
	electron("Yeti/1.0"),
	chrome + " Cursor/1.6.27",
	chrome + " Spotify/1.2.72",
	chrome + " Valve Steam Client",
	"Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Thunderbird/140.2.1",

	// Extensions that add the address of the page.
	chrome + " ||| ReqID: 7 | Type: main_frame | Initiator: https://shop.example",
	chrome + " Referer: https://shop.example/robot-vacuums/spider-3",
	chrome + " url=https://shop.example/cart",
	safari + " https://shop.example/cart",

	// Phones whose model looks like a bot's name.
	android("CUBOT KINGKONG 9"),
	android("CUBOT_X30 Build/QP1A.190711.020"),
	android("Spider"),
	android("YETI Build/KOT49H"),
	android("Robot X1"),
	"CUBOT_X9/V1 Linux/3.4.67 Android/4.4.2 Browser/AppleWebKit537.36 Mobile Safari/537.36",

	// Televisions, consoles, text browsers and screen readers.
	"Mozilla/5.0 (SMART-TV; LINUX; Tizen 7.0)" + webkit + "94.0.4606.31/7.0 TV Safari/537.36",
	"Mozilla/5.0 (Web0S; Linux/SmartTV)" + webkit + "Chrome/108.0.5359.211 Safari/537.36 WebAppManager",
	"HbbTV/1.1.1 (+PVR;Panasonic;VIERA 2012;1.261;;)",
	"Mozilla/5.0 (PlayStation; PlayStation 5/2.26) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/13.0 Safari/605.1.15",
	"Mozilla/5.0 (PLAYSTATION 3; 3.55)",
	"Mozilla/5.0 (Nintendo 3DS; U; ; en) Version/1.7412.EU",
	"Lynx/2.9.2 libwww-FM/2.14 SSL-MM/1.4.1 GNUTLS/3.8.9",
	"Links (2.30; Linux 6.12 x86_64; GNU C 14.2; text)",
	"ELinks/0.18.0 (textmode; Linux 6.12 x86_64; 80x24-2)",
	"w3m/0.5.3+git20230121",
	"Emacs-w3m/1.4.632 w3m/0.5.3",
	"URL/Emacs Emacs/30.1 (X11; x86_64-pc-linux-gnu)",
	"edbrowse/3.8.12",
	"Dillo/3.2.0",
	"Foo Browser/1.2 (https://foo.example)",
	"Mozilla/5.0 (X11; Linux) NetSurf/3.11",
	"Mozilla/4.0 (compatible; MSIE 7.0; Windows NT 10.0; Trident/7.0; WebbIE 4)",
}

func TestBrowsers(t *testing.T) {
	for _, userAgent := range browsers {
		if got := NewIdentifier(nil).Identify(userAgent); got != browser {
			t.Errorf("%q is %+v, want a browser", userAgent, got)
		}
	}
}

var knownClients = []struct {
	userAgent, name string
	kind            Kind
}{
	{"Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)", "Googlebot", Search},
	{android("Nexus 5X Build/MMB29P") + " (compatible; Googlebot/2.1; +http://www.google.com/bot.html)", "Googlebot", Search},
	{"DoCoMo/2.0 N905i(c100;TB;W24H16) (compatible; Googlebot-Mobile/2.1)", "Googlebot-Mobile", Search},
	{"Googlebot-Image/1.0", "Googlebot-Image", Search},
	{"GOOGLEBOT", "Googlebot", Search},
	{"Mozilla/5.0 (compatible; Yahoo! Slurp China; http://misc.yahoo.com.cn/help.html)", "Slurp", Search},
	{"Sogou web spider/4.0(+http://www.sogou.com/docs/help/webmasters.htm#07)", "Sogou web spider", Search},
	{"Baiduspider+(+http://www.baidu.com/search/spider.htm)", "Baiduspider", Search},
	{"Mozilla/5.0 (compatible; YandexNovelty/1.0; +http://yandex.com/bots)", "Yandex", Search},
	{safari + " (Applebot/0.1)", "Applebot", Search},
	{iosView + " (Applebot/0.1)", "Applebot", Search},
	{iosView + " (compatible; Yeti/1.1)", "Yeti", Search},
	{chrome + " 360Spider", "360Spider", Search},
	{"Mozilla/5.0" + webkit + "GPTBot Chrome/120.0", "GPTBot", AI},
	{"Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko); compatible; ChatGPT-User/1.0", "ChatGPT-User", Assistant},
	{"Claude-User (claude-code/2.0.1; +https://support.anthropic.com/)", "Claude-User", Assistant},
	{"Mozilla/5.0 (compatible; Spider/1.0)", "Spider", AI},
	{"Cursor/1.0", "Cursor", Assistant},
	{"Mozilla/5.0 (compatible; MJ12bot/v1.4.8; http://mj12bot.com/)", "MJ12bot", SEO},
	{"larbin_2.6.3 (me@example.com)", "larbin", Crawler},
	{"Scrapy/2.13.3 (+https://scrapy.org)", "Scrapy", Crawler},
	{"python-requests/2.6.0 CPython/2.7.5 Linux/3.10.0", "python-requests", Script},
	{"Java/21.0.2", "Java", Script},
	{strings.Replace(chrome, "Chrome", "HeadlessChrome", 1), "HeadlessChrome", Script},
	{"curl/8.14.1", "curl", Tool},
	{"docker/28.0.1 go/go1.23.6 os/linux", "docker", Tool},
	{"iOS/18.5 (22F76) dataaccessd/1.0", "dataaccessd", Tool},
	{"Debian APT-HTTP/1.3 (3.0.3)", "Debian APT-HTTP", Tool},
	{"http.rb/5.2.0 (Mastodon/4.3.0; +https://social.example/) Bot", "Mastodon", Preview},
	{"WhatsApp/2.23.20.0 A", "WhatsApp", Preview},
	{chrome + " Google (+https://developers.google.com/+/web/snippet/)", "Google-PageRenderer", Preview},
	{"Mozilla/5.0+(compatible; UptimeRobot/2.0; http://www.uptimerobot.com/)", "UptimeRobot", Service},
	{"Pingdom.com_bot_version_1.4_(http://www.pingdom.com/)", "Pingdom", Service},
	{"WordPress/6.8.2; https://blog.example", "WordPress", Service},
	{"iTunes/11.1.3 (Macintosh; Intel Mac OS X 10.7) AppleWebKit/534.20.8", "iTunes", Feed},
	{"okhttp/4.12.0", "okhttp", App},
	{"Microsoft Office/16.0 (Windows NT 10.0; Microsoft Outlook 16.0.1; Pro)", "Microsoft Office", App},

	// Fetchers that would be misread without their row.
	{"Mozilla/5.0 (Windows NT 5.1; rv:11.0) Gecko Firefox/11.0 (via ggpht.com GoogleImageProxy)", "GoogleImageProxy", Preview},
	{chrome + " (via GoogleImageProxy)", "GoogleImageProxy", Preview},
	{"Mozilla/5.0 (compatible; YandexUserproxy/3.0; +http://yandex.com/bots)", "YandexUserproxy", Service},
	{"Mozilla/5.0 (compatible; YandexMobileScreenShotBot/3.0; +http://yandex.com/bots)", "YandexMobileScreenShotBot", Service},
	{"Mozilla/5.0 (compatible; YandexPartner/3.0; +http://yandex.com/bots)", "YandexPartner", Service},
	{"Mozilla/5.0 (compatible; YandexComBot/3.0; +http://ya.cc/bots)", "YandexComBot", Search},
	{"(Pixelfed/0.12.4; +https://pix.example)", "Pixelfed", Preview},
	{"PixelFedBot/1.0.0 (Pixelfed/0.12.4; +https://pix.example)", "Pixelfed", Preview},
	{"PeerTube/7.0.1 (+https://tube.example)", "PeerTube", Preview},
	{"Sharkey/2025.2.2 (https://social.example)", "Sharkey", Preview},
	{"KOReader/2024.11 (https://koreader.rocks/) LuaSocket/3.1.0", "KOReader", App},
	{"audiobookshelf (+https://audiobookshelf.org; like iTMS)", "Audiobookshelf", App},
	{"Mozilla/5.0 (compatible; ReadSpeaker; +https://www.readspeaker.com)", "ReadSpeaker", App},
	{safari + " Instapaper/4.0 (+http://www.instapaper.com/)", "Instapaper", Preview},
	{chrome + " (compatible; Readwise/1.0)", "Readwise", Preview},
	{"Folo/1.0 (+https://folo.is)", "Folo", App},
	{"NewPipe/0.27 (https://newpipe.net)", "NewPipe", App},
	{"JOSM/1.5 (19253 en) Linux Debian Java/21.0.5", "JOSM", App},
	{"Mozilla/5.0 (compatible; ImageFetcher/9.0; +http://wsrv.nl/)", "ImageFetcher", Service},
	{"Mozilla/5.0 (compatible; Hyperping/1.0; https://hyperping.com)", "Hyperping", Service},
	{"Mozilla/5.0 (compatible; Cronitor/1.0; +https://cronitor.io)", "Cronitor", Service},
	{"EasyCron/1.0 (https://www.easycron.com/)", "EasyCron", Service},
	{"Mozilla/5.0 (compatible; BunnyCDN/1.0)", "BunnyCDN", Service},
	{"Mozilla/5.0 (compatible; AmazonAdBot/1.0; +https://adbot.amazon.com)", "AmazonAdBot", Service},
	{"Adyen HttpClient 1.0", "Adyen", Service},
	{"Mollie HTTP client/1.0", "Mollie", Service},
	{safari + " AppleNewsBot", "AppleNewsBot", Feed},
	{"LiveJournal.com (webmaster@livejournal.com; for https://foo.livejournal.com/; 1 readers)", "LiveJournal.com", Feed},
	{"Chef Client/18.2.7 (ruby-3.1.2-p20; ohai-18.1.3; x86_64-linux; +https://chef.io)", "Chef Client", Tool},
	{"fetch libfetch/2.0", "libfetch", Tool},

	{strings.Replace(chrome, "Safari", "newsai/1.0 Safari", 1), "newsai", AI},
	{chrome + " Devin/1.0; +https://devin.ai", "Devin", Assistant},
	{"Mozilla/5.0" + webkit + "; compatible; Kimi-SearchBot/1.0; +https://www.kimi.com/policies/kimi-crawlers", "Kimi-SearchBot", AI},
	{"Mozilla/5.0 (compatible; Google-CWS)", "Google-CWS", Service},
	{android("K") + " (compatible; Google-GeminiNotebook; +https://developers.google.com/crawling)", "Google-GeminiNotebook", Assistant},

	// Programs that give an address and do not crawl.
	{"python-httpx/0.27.0 (Takahe/0.11.0; +https://social.example/)", "Takahe", Preview},
	{"Go (WriteFreely/0.15.1; +https://blog.example)", "WriteFreely", Preview},
	{"python-requests (funkwhale/1.4.0; +https://music.example)", "Funkwhale", Preview},
	{"http.rb/5.1.1 (Hometown/1.1; +https://social.example/)", "Hometown", Preview},
	{"Hollo/0.6.0 (Fedify/1.6.1; +https://social.example/)", "Hollo", Preview},
	{"snac/2.80; +https://spider.example/", "snac", Preview},
	{"kbinBot/0.1 (+https://links.example/bot)", "kbinBot", Preview},
	{"Mobilizon 5.1.0; https://events.example", "Mobilizon", Preview},
	{"Mozilla/5.0 (compatible; Ghost/5.0; +https://ghost.org/)", "Ghost", Preview},
	{"Ghost(https://github.com/TryGhost/Ghost)", "Ghost", Preview},
	{"AnytypeBot", "AnytypeBot", Preview},
	{"Mozilla/5.0 (compatible; January/2.0; +https://github.com/stoatchat/stoatchat)", "January", Preview},
	{"Sopel/8.0.2 (https://sopel.chat)", "Sopel", Preview},
	{"Mozilla/5.0 (compatible; The Lounge IRC Client; +https://github.com/thelounge/thelounge) facebookexternalhit/1.1", "The Lounge", Preview},
	{chrome + " ZoteroTranslationServer/WMF (mailto:noc@wikimedia.org)", "ZoteroTranslationServer", Preview},
	{"Mozilla/5.0 (compatible; wallabag/2.6; +https://wallabag.org)", "wallabag", Preview},
	{"Podbean/iOS (http://podbean.com) 5.2.0 - 0000", "Podbean", Feed},
	{"Bridgy Fed (https://fed.brid.gy/)", "Bridgy", Service},
	{"Renovate/41.0.0 (https://github.com/renovatebot/renovate)", "Renovate", Service},
	{"dependabot-core/0.300.0 excon/1.2.5 ruby/3.3.7 (x86_64-linux) (+https://github.com/dependabot/dependabot-core)", "Dependabot", Service},
	{"Mozilla/4.0 (compatible; MSIE 8.0; Windows NT 5.1; www.alertra.com)", "Alertra", Service},
	{"Mozilla/5.0" + webkit + "; compatible; OAI-AdsBot/1.0; +https://openai.com/adsbot", "OAI-AdsBot", Service},

	// A client that mentions another is itself.
	{"GPTBot/1.0 (like CFNetwork)", "GPTBot", AI},
	{"TelegramBot (like TwitterBot)", "TelegramBot", Preview},
	{safari + " facebookexternalhit/1.1 Facebot Twitterbot/1.0", "facebookexternalhit", Preview},
	{"Feedly/1.0 (+http://www.feedly.com/fetcher.html; like FeedFetcher-Google)", "Feedly", Feed},
	{"FreshRSS/1.11.2 (Linux; https://freshrss.org) like Googlebot", "FreshRSS", Feed},
	{"Mozilla/5.0 (compatible; MSIE or Firefox mutant; not on Windows server;) Daumoa/4.0 (Following Mediapartners-Google)", "Daumoa", Search},
}

func TestKnownClients(t *testing.T) {
	for _, tt := range knownClients {
		if got := NewIdentifier(nil).Identify(tt.userAgent); got.Name != tt.name || got.Kind != tt.kind || !got.Known {
			t.Errorf("%q is %+v, want the known %v %s", tt.userAgent, got, tt.kind, tt.name)
		}
	}
}

var strangers = []struct {
	userAgent string
	kind      Kind
	names     []string
}{
	{"", Script, nil},
	{"-", Script, nil},
	{"Mozilla/5.0", App, nil},
	{chrome + " (+https://crawler.example)", Crawler, nil},

	{"FooBot", Crawler, []string{"FooBot"}},
	{"FooFetcher/1.0", Crawler, []string{"FooFetcher"}},
	{"Foo/1.0 (+https://foo.example)", Crawler, []string{"Foo"}},
	{"Foo/1.0 (me@foo.example)", Crawler, []string{"Foo"}},
	{"Mozilla/5.0 (compatible; Foo/1.0)", Crawler, []string{"Foo"}},
	{"Mozilla/5.0 (X11; Linux x86_64; FooBot) Gecko/20100101 Firefox/99.0", Crawler, []string{"FooBot"}},
	{android("Pixel 8 Build/AP2A") + " (compatible; FooBot/1.0)", Crawler, []string{"FooBot"}},
	{chrome + " Edg/140.0 Extra/1.0 FooBot/1.0", Crawler, []string{"FooBot", "Extra"}},
	{"FooSEO/2.0", SEO, []string{"FooSEO"}},
	{"foo-http/0.3", Script, []string{"foo-http"}},
	{"FooUptimeBot/1.0", Service, []string{"FooUptimeBot"}},
	{"Foo-Webhooks/1.0 (+https://foo.example)", Service, []string{"Foo-Webhooks"}},
	{"foo.io/1.0", Service, []string{"foo.io"}},
	{"Foo/1.0 (RSS reader; +https://foo.example)", Feed, []string{"Foo"}},
	{"Foo Link Preview/1.0", Preview, []string{"Foo Link Preview"}},
	{macView + " FooBot/1.0 (https://foo.example)", Crawler, []string{"FooBot"}},
	{macView + " (compatible; FooBot/1.0)", Crawler, []string{"FooBot"}},
	{safari + " Thunderbird/1.0 FooBot/1.0 (https://foo.example)", Crawler, []string{"FooBot", "Thunderbird"}},
	{safari + " FooBot/1.0", Crawler, []string{"FooBot"}},

	// An address alone makes no crawler of a client whose name says more.
	{"FooCron/1.0 (+https://foo.example)", Service, []string{"FooCron"}},
	{"FooPing/1.0 (+https://foo.example)", Service, []string{"FooPing"}},
	{"FooProxy/1.0 (+https://foo.example)", Service, []string{"FooProxy"}},
	{"FooCDN/1.0 (+https://foo.example)", Service, []string{"FooCDN"}},
	{"FooReader/1.0 (+https://foo.example)", Feed, []string{"FooReader"}},
	{"FooReader/1.0 (+https://foo.example/crawler)", Crawler, []string{"FooReader"}},
	{"FooShopping/1.0 (+https://foo.example)", Crawler, []string{"FooShopping"}},
	{"FooScraping/1.0 (+https://foo.example)", Crawler, []string{"FooScraping"}},

	// A word for its family spares a client that is not listed.
	{"Foo/1.0 (ActivityPub server; +https://foo.example)", Preview, []string{"Foo"}},
	{"FooBot/1.0 (IRC bot; +https://foo.example)", Preview, []string{"FooBot"}},
	{"CircleBot/1.0 (+https://foo.example)", Crawler, []string{"CircleBot"}},
	{"FooTitleBot/1.0", Preview, []string{"FooTitleBot"}},
	{"Foo Citation Tool/1.0 (me@foo.example)", Preview, []string{"Foo Citation Tool"}},
	{"Foo/1.0 (read-later app; +https://foo.example)", Preview, []string{"Foo"}},
	{"Foo/1.0 (+https://foo.example/webmention)", Service, []string{"Foo"}},
	{"Foo Dependency Bot/1.0", Service, []string{"Foo Dependency Bot"}},
	{"Foo/1.0 (+https://foo.example; 3 subscribers)", Feed, []string{"Foo"}},
	{"Foo/Android (https://foo.example)", App, []string{"Foo"}},
	{"Foo Fediverse Crawler/1.0", Crawler, []string{"Foo Fediverse Crawler"}},

	// So does the name of a previewer or a feed reader that it is built on or stands in for.
	{"Foo/1.0 (Fedify/1.6.1; +https://social.example/)", Preview, []string{"Foo", "Fedify"}},
	{"Foo/1.0 (Mastodon/4.3.0; +https://social.example/)", Preview, []string{"Foo"}},
	{"FooBot/1.0 (like Twitterbot)", Preview, []string{"FooBot"}},
	{"FooSpider/1.0 (like Twitterbot)", Crawler, []string{"FooSpider"}},

	// No word spares a client that bears a bot's name.
	{"GPTBot-Preview/1.0", Crawler, []string{"GPTBot-Preview"}},
	{"AhrefsBot Monitor/1.0", Crawler, []string{"AhrefsBot Monitor"}},

	// An address in a browser's header that is the sender's own.
	{chrome + " +https://foo.example", Crawler, nil},
	{chrome + " (https://foo.example)", Crawler, nil},
	{chrome + " https://foo.example/crawler", Crawler, nil},
	{chrome + " Foo/1.0 https://foo.example", Crawler, []string{"Foo"}},
	{chrome + " Foo/1.0 Contact: https://foo.example", Crawler, []string{"Foo", "Contact:"}},

	// Names are whole.
	{"Test Spider", Crawler, []string{"Test Spider"}},
	{"NotGooglebot/1.0", Crawler, []string{"NotGooglebot"}},
	{"Googlebot Imitator/1.0", Crawler, []string{"Googlebot Imitator"}},
	{"Acme Writer/16.0", App, []string{"Acme Writer"}},
	{"OpenAI/Python 1.99.1", Script, []string{"OpenAI"}},

	// A mention is no name.
	{"FooBot/1.0 (compatible; Googlebot/2.1)", Crawler, []string{"FooBot"}},
	{"FooBot (compatible with Googlebot)", Crawler, []string{"FooBot"}},
	{"Foo/1.0 (Googlebot/2.1; +https://foo.example)", Crawler, []string{"Foo"}},
	{"Foo/1.0 (like Googlebot/2.1)", App, []string{"Foo"}},
	{"Foo/1.0 (Googlebot compatible)", App, []string{"Foo"}},

	// A library gives the kind where nothing better does.
	{"Foo/1.0 python-requests/2.32.3", Script, []string{"Foo", "python-requests"}},
	{"python-requests/2.32.3 FooBot/1.0", Crawler, []string{"FooBot", "python-requests"}},
	{"Foo/1.0 okhttp/4.12.0", App, []string{"Foo", "okhttp"}},

	// A native app is an app, whatever it is called.
	{"Tweetbot/7.3 CFNetwork/3826.500.131 Darwin/24.5.0", App, []string{"Tweetbot", "CFNetwork"}},
	{"Code/1.104 CFNetwork/3826.500.131 Darwin/24.5.0", App, []string{"Code", "CFNetwork"}},
	{"Yeti/3.0 CFNetwork/3826.500.131 Darwin/24.5.0", App, []string{"Yeti", "CFNetwork"}},
	{"Job Search/95.0 (iPhone; CPU iOS 17_3_1 like Mac OS X)", App, []string{"Job Search"}},
	{"PhotoScan/2.0 (Windows NT 10.0)", App, []string{"PhotoScan"}},
	{"Game libhttp/1.0 (PlayStation 5)", App, []string{"Game libhttp"}},

	{"a/1 b/1 c/1 d/1 e/1 A/2", App, []string{"a", "b", "c", "d"}},
	{strings.Repeat("x", 100) + "/1.0", App, []string{strings.Repeat("x", maxName)}},
	{"Foo\xff\u202eBar/1.0", App, []string{"Foo??Bar"}},
	{"Sl\xffurp/1.0", App, []string{"Sl?urp"}},
}

func TestStrangers(t *testing.T) {
	for _, tt := range strangers {
		got := NewIdentifier(nil).Identify(tt.userAgent)
		if got.Kind != tt.kind || !slices.Equal(got.Names, tt.names) || got.Known {
			t.Errorf("%q is %+v, want an unknown %v with names %q", tt.userAgent, got, tt.kind, tt.names)
		} else if len(tt.names) > 0 && got.Name != tt.names[0] {
			t.Errorf("%q is called %q, want %q", tt.userAgent, got.Name, tt.names[0])
		}
	}
}

func TestMayBeScript(t *testing.T) {
	for userAgent, want := range map[string]bool{
		"Foo/1.0 (+https://foo.example)":                         true,
		"Foo/1.0 (me@foo.example; Windows)":                      true,
		"Mozilla/5.0 (compatible; Foo/1.0; +http://foo.example)": true,
		"https://foo.example":                                    true,
		"Mozilla/5.0 (compatible; Foo/1.0)":                      false,
		"FooBot/1.0 (+https://foo.example)":                      false,
		"FooIndexer/1.0 (+https://foo.example)":                  false,
		"Foo/1.0 (+https://foo.example/bot.html)":                false,
		"Foo/1.0 (+https://foo.example) Scrapy/2.13":             false,
		"Foo/1.0 (+https://foo.example) python-requests/2.32":    false,
		"FooBot/1.0 (https://foo.example; bot@foo.example)":      true,
		"shopping-list/1.0 (+https://foo.example)":               true,
		"FooCrawler/1.0 (me@foo.example)":                        false,
		"GPTBot-Preview/1.0 (me@foo.example)":                    false,
		"Foo/1.0 (me@foo.example) Scrapy/2.13":                   false,
		"Barkrowler/0.9 (+https://babbar.tech)":                  false,
	} {
		if got := NewIdentifier(nil).Identify(userAgent); got.MayBeScript != want || !got.Kind.Crawls() {
			t.Errorf("%q is %+v, want MayBeScript %t", userAgent, got, want)
		}
	}
}
