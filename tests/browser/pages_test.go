package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/jackc/pgx/v5"

	"github.com/headwater-sql/headwater/internal/server"
	"github.com/headwater-sql/headwater/tests/flinktest"
)

func TestEditor(t *testing.T) {
	s := newSite(t, server.Config{})
	s.sql(`CREATE TABLE sales (city text, "Amount" int); INSERT INTO sales VALUES ('Porto', 2), ('Tartu', NULL);
		CREATE MATERIALIZED VIEW totals AS SELECT city, sum("Amount") FROM sales GROUP BY city`)
	p := s.open("sql")
	p.click("#run", "") // the example that an empty editor shows
	p.see(".grid", "connections")
	p.run("SELECT * FROM sales ORDER BY city")
	p.rows("Porto 2", "Tartu NULL")

	// A subscription follows its view, also while another page is shown.
	p.click("aside .item", "totals")
	p.see(".summary", "Live")
	s.sql("INSERT INTO sales VALUES ('Porto', 3), ('Bremen', 7)")
	p.rows("Bremen 7", "Porto 5", "Tartu NULL")
	p.visit("Decisions")
	s.sql("DELETE FROM sales WHERE city = 'Tartu'")
	p.visit("SQL")
	p.rows("Bremen 7", "Porto 5")
	p.click(".tabs button", "Chart")
	p.see(".bars", "Bremen 7 Porto 5")
	p.click("#stop", "")
	p.see(".summary", "Stopped")
	s.await("SELECT count(*) = 0 FROM pg_stat_activity WHERE state = 'active' AND query LIKE 'SUBSCRIBE%'")

	p.run("SELECT n, n * n AS square FROM generate_series(1, 12000) AS n")
	p.see(".u-legend", "square", "100M")
	p.see(".summary", "12,000 rows", "only 10,000")
	p.click(".tabs button", "Table")

	// The server counts characters, and the editor halves of them.
	p.run("SELECT '😀😀',\n  citty FROM sales")
	p.see(".messages", "42703", `"citty" does not exist`)
	p.holds(`find(".cm-lintRange-error").map((e) => e.textContent).join() === "citty"`)

	p.fill(".cm-content", "SELECT 1 FROM sales WHERE ")
	p.do(chromedp.KeyEvent("amou"))
	p.click(".cm-tooltip-autocomplete li:first-child", "Amount")
	p.see(".cm-content", `WHERE "Amount"`)

	// The session lasts from one run to the next.
	p.run("BEGIN; DELETE FROM sales")
	p.see(".summary", "DELETE 3", "In a transaction")
	p.run("ROLLBACK; SELECT count(*) FROM sales")
	p.rows("3")
}

func TestKilledNodeGoesOffline(t *testing.T) {
	s := newSite(t, server.Config{})
	p := s.open("map")
	p.see(".overlay", "No nodes have joined")
	s.startNode("north")
	kill := s.startNode("south")
	p.see(".summary", "2 online")
	// Without a fog node to measure, nodes have no direction, and are spread around the server.
	s.await("SELECT count(coordinate) = 2 FROM hw.nodes")
	p.evaluate(`Promise.all([import("/assets/map/scene.js"), import("/assets/database.js")]).then(async ([{ readScene }, { lookAgain }]) => {
		await lookAgain();
		window.scene = await readScene(null, { of() {} });
	})`)
	p.holds(`window.scene?.nodes.slice(1).every((node) => node.trip > 0 && !node.coordinate)`)
	s.sql(`CREATE SOURCE readings (ts timestamptz, sensor text, WATERMARK FOR ts AS ts) WITH (connector = 'generator', rate = 50, nodes = 'role=gateway');
		CREATE MATERIALIZED VIEW counts AS SELECT window_end, count(*) FROM tumble(readings, ts, INTERVAL '1 second') GROUP BY window_end EMIT ON WINDOW CLOSE`)
	p.visit("Dataflows")
	p.see(".box", "Source readings", "2 running", "Partial aggregate on north, south", "Receive", "watermark")
	p.holds(`find(".graph path.flowing").length === find(".box").length - 1`)
	p.click("a", "Show on the map")
	p.holds(painted("accent"))
	if p.evaluate(painted("bad")) != "false" {
		t.Error("the map shows an offline node")
	}

	kill()
	p.see(".summary", "1 online", "1 offline")
	p.see(".nodes .item:first-child", "south offline")
	p.holds(painted("bad"))
	p.visit("Dataflows")
	p.see(".box", "1 offline", "offline node south holds back")
}

// painted is the condition that the map has pixels of nearly one of the theme's colours.
func painted(color string) string {
	return fmt.Sprintf(`find(".canvas canvas").some((canvas) => {
		const want = getComputedStyle(canvas).getPropertyValue("--%s").match(/\w\w/g).map((hex) => parseInt(hex, 16));
		const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width || 1, canvas.height || 1);
		return new Uint32Array(data.buffer).some((pixel) => pixel >>> 24 > 128 && want.every((x, i) => Math.abs(x - ((pixel >> 8 * i) & 255)) < 6));
	})`, color)
}

// The nodes are rows of tables, which the page reads in place of schema hw.
func TestMapOfAThousandNodes(t *testing.T) {
	s := newSite(t, server.Config{})
	s.sql(`CREATE SCHEMA made_up;
		CREATE TABLE made_up.nodes AS TABLE hw.nodes; CREATE TABLE made_up.links AS TABLE hw.links; CREATE TABLE made_up.placements AS TABLE hw.placements;
		INSERT INTO made_up.nodes (name, status, labels, load, coordinate, address, drained)
		SELECT 'node-' || n, CASE WHEN n % 250 = 0 THEN 'offline' ELSE 'online' END, 'region=' || n % 20, n % 97 * 10,
		       ARRAY[(25 + n % 20 * 2) * cos(n % 20) + random() * 9 - 4, (15 + n % 20) * sin(n % 20) + random() * 9 - 4, random() * 3, random()],
		       CASE WHEN n <= 20 THEN 'fog' END, false
		FROM generate_series(1, 1000) AS n;
		INSERT INTO made_up.placements (view, fragment, role, node, parent, bytes_sent)
		SELECT 'wide', 1, CASE WHEN n <= 20 THEN 'merge' ELSE 'partial' END, 'node-' || n, CASE WHEN n <= 20 THEN 'server' ELSE 'node-' || (n - 1) % 20 + 1 END, n
		FROM generate_series(1, 1000) AS n;
		INSERT INTO made_up.links (from_node, to_node, bytes_sent) SELECT node, parent, bytes_sent FROM made_up.placements;
		INSERT INTO made_up.links (from_node, to_node, rtt_ms) VALUES ('node-777', 'server', 8000)`)
	p := s.open("map/wide", `const send = WebSocket.prototype.send;
		WebSocket.prototype.send = function (text) { send.call(this, text.replace(/hw\.(nodes|links|placements)/g, "made_up.$1")) }`)
	p.see(".summary", "996 online", "4 offline")
	p.holds(painted("accent"))
	p.holds(painted("bad"))
	p.fill("input[type=search]", "node-777")
	p.click(".nodes .item", "node-777")
	p.see(".details", "region=17", "partial", "to node-17", "Round trip 8 s")
	s.sql("DELETE FROM made_up.nodes WHERE name = 'node-17'")
	p.see(".summary", "995 online")
}

func TestOneSlowNodeLeavesTheOthersRoom(t *testing.T) {
	p := newSite(t, server.Config{}).open("map")
	p.evaluate(`import("/assets/map/layout.js").then(({ Layout }) => {
		const nodes = [0, 20, 30, 40, 50, 60, 8000].map((ms) => ({ name: "n" + ms, kind: ms ? "edge" : "server", trip: ms, coordinate: [ms, 0, 0, 0] }));
		new Layout().place(nodes, [800, 600], 1);
		window.pixels = nodes.map(({ x, y }) => Math.hypot(x - nodes[0].x, y - nodes[0].y));
	})`)
	p.holds(`window.pixels?.[5] > 60 && Math.abs(pixels[5] / pixels[1] - 3) < 0.01 && pixels[6] > 3 * pixels[5]`)
}

func TestModels(t *testing.T) {
	s := newSite(t, server.Config{})
	s.sql(`CREATE TABLE plots (n int, size float8, soil text, big boolean, y float8);
		CREATE MODEL tree AS SELECT train('hoeffding_tree', size, label => big, grace_period => 50) FROM plots;
		CREATE MODEL yield AS SELECT soil, n % 1 AS zero, train('linear_regression', size, label => y) FROM plots GROUP BY 1, 2`)
	p := s.open("models/tree")
	p.see(".empty", "tree has learned nothing yet")
	const plots = `INSERT INTO plots SELECT n, n * 7 %% 10, soil, n * 7 %% 10 %s 5, slope * (n * 7 %% 10) + 1
		FROM generate_series(1, 301) AS n, (VALUES ('clay', 3), ('sand, wet', 5)) AS soils (soil, slope) ORDER BY n`
	s.sql(fmt.Sprintf(plots, ">="))
	p.see(".card", "hoeffding_tree", "Rows learned 602", "Feature importance size 100%", "size ≤ 4", "Prediction true")
	p.holds(`find(".example input")[0].value === "7"`)
	p.fill(".example input", "1")
	p.see(".outcome", "Prediction false")
	s.await("SELECT count(*) > 0 FROM hw.model_history WHERE model = 'tree'")
	s.sql(fmt.Sprintf(plots, "<"))
	s.await("SELECT count(*) = 2 AND min(value) < max(value) FROM hw.model_history WHERE model = 'tree'")
	p.see(".card", "Accuracy on recent rows", "Drift alarm", "Repeat the last label", "Commonest class")
	p.evaluate(`find(".u-value").map((value) => (value.style.width = "300px"))`) // so that the legend wraps
	p.holds(`find(".u-legend")[0].getBoundingClientRect().bottom <= find(".chart")[0].getBoundingClientRect().bottom + 1`)

	p.click("aside .item", "yield")
	p.see(".card", "Mean absolute error", "size 3 intercept 1", "Prediction 22")
	p.evaluate(`find("select").map((key) => (key.selectedIndex = 1, key.dispatchEvent(new Event("change"))))`)
	p.see(".card", "size 5 intercept 1", "Prediction 36")
}

func TestNetworksShowTheirWeights(t *testing.T) {
	s := newSite(t, server.Config{})
	s.sql(`CREATE TABLE plots AS SELECT n % 10 AS size, 'soil-' || n % 40 AS soil FROM generate_series(1, 200) AS n;
		CREATE MODEL hedged AS SELECT train('adaptive_mlp', size, label => size > 4, hidden => '4,3') FROM plots;
		CREATE MODEL wide AS SELECT train('bayesian_mlp', soil, label => size::float8, hidden => '50') FROM plots`)
	p := s.open("models/hedged")
	p.see(".layer", "Features → layer 1 1 × 4", "Layer 1 → layer 2 4 × 3", "Layer 1 → output 2 × 4", "Layer 2 → output 2 × 3", "of the vote", "false true")
	var signs string
	s.check(s.conn.QueryRow(s.Context(), `
		SELECT string_agg((weight < 0)::text, ',' ORDER BY unit, to_unit) FROM network_weights('hedged') WHERE layer = 1 AND unit > 0 AND to_unit > 0`).Scan(&signs))
	p.holds(`find(".layer:nth-of-type(2) .cells i").map((cell) => cell.matches(".negative")).join() === ` + quoted(signs))

	p.click("aside .item", "wide")
	p.see(".layer", "32 × 32 of 40 × 50", "soil = soil-", "estimate noise")
	p.holds(`find(".cells i").filter((cell) => cell.title.includes("±")).length === 34 * 32`)
}

func TestAViewOnAnEngine(t *testing.T) {
	var config server.Config
	folder := t.TempDir()
	config.Host.FileRoots = []string{folder}
	s := newSite(t, config)
	s.check(os.WriteFile(filepath.Join(folder, "kinds.jsonl"), []byte(`{"sensor": "sensor-1", "kind": "pump"}`), 0o600))
	s.startNode("north")
	s.await("SELECT count(*) = 1 FROM hw.nodes WHERE status = 'online'")
	s.sql(fmt.Sprintf("CREATE ENGINE big WITH (type = 'flink', url = '%s', exchange = 'exchange')", flinktest.IdleManager(t)))
	s.sql(`CREATE SOURCE readings (sensor text) WITH (connector = 'generator', rate = 50, nodes = 'role=gateway');
		CREATE SOURCE kinds (sensor text, kind text) WITH (connector = 'file', path = 'kinds.jsonl')`)
	s.sql(`CREATE MATERIALIZED VIEW far WITH (engine = 'big', expected_rate = 50) AS
		SELECT kind, n FROM (SELECT sensor, count(*) AS n FROM readings GROUP BY sensor) AS counts JOIN kinds USING (sensor)`)
	p := s.open("dataflows/far")
	p.see(".box", "Source readings", "Partial aggregate on north", "Feed to the engine", "Source kinds", "Read by the engine", "Job on engine big")
	p.holds(`find(".graph path").length === find(".box").length - 1`)
	p.see("table", "big job server", "server feed big", "north partial server")
	p.click("a", "Show on the map")
	p.click(".nodes .item", "big")
	p.see(".details", "Free slots 10 of 10", "Role job")
	p.click(".nodes .item", "north")
	p.see(".details", "Role partial")
}

func TestASlowPageDoesNotHoldUpTheNext(t *testing.T) {
	s := newSite(t, server.Config{})
	p := s.open("decisions", `const send = WebSocket.prototype.send;
		WebSocket.prototype.send = function (text) {
			send.call(this, text.replace('"60s"', '"0"').replace(/SELECT \* FROM hw\.decisions[^"]*/, "SELECT pg_sleep(3600)"));
		}`)
	s.await("SELECT count(*) = 1 FROM pg_stat_activity WHERE state = 'active' AND query = 'SELECT pg_sleep(3600)'")
	p.holds(`find(".page[aria-busy]").length === 1`)
	p.visit("Models")
	p.see(".empty", "No models yet")
	p.holds(`document.querySelector("#trouble").hidden`)
}

func TestBackPressureShows(t *testing.T) {
	s := newSite(t, server.Config{})
	s.sql(`CREATE SOURCE hose (seq bigint) WITH (connector = 'generator', rate = 10000000);
		CREATE MATERIALIZED VIEW slow AS SELECT max(md5(md5(md5(seq::text)))) FROM hose`) // a value that repeats would be hashed once
	s.open("dataflows/slow").see(".box.strained", "Source hose", "Back-pressure")
}

// Each page shows a name and a value that would be markup, and would break out of quotes.
func TestDataStaysText(t *testing.T) {
	const odd = `<img src=x onerror=alert(1)>'";--\.%/`
	s := newSite(t, server.Config{})
	name := func(kind string) string { return pgx.Identifier{kind + odd}.Sanitize() }
	literal := "'" + strings.ReplaceAll(odd, "'", "''") + "'"
	s.sql(strings.NewReplacer("$source", name("s"), "$view", name("v"), "$model", name("m"), "$column", name("c")).Replace(`
		CREATE SOURCE $source ($column text, n float8) WITH (connector = 'push');
		CREATE MATERIALIZED VIEW $view AS SELECT $column, sum(n) FROM $source GROUP BY 1;
		CREATE MODEL $model AS SELECT $column AS k, train('linear_regression', $column, label => n) FROM $source GROUP BY 1;
		CREATE MODEL network AS SELECT train('mlp', $column, label => $column) FROM $source`))
	s.push("s"+odd, strings.Repeat(fmt.Sprintf("{%s: %s, \"n\": 4}\n", quoted("c"+odd), quoted(odd)), 10)+odd)
	s.await("SELECT count(*) = 1 FROM " + name("v") + " WHERE " + name("c") + " = " + literal)

	p := s.open("sql")
	check := func(selector string, parts ...string) {
		t.Helper()
		p.see(selector, parts...)
		if got := p.evaluate(`find("main img").length + find("#trouble").filter((e) => e.textContent.includes("Trying again")).map((e) => e.textContent)`); got != "0" {
			t.Errorf("the page has an image, or trouble: %s", got)
		}
	}
	p.click("aside .item", `"v<img`)
	check(".grid", "c"+odd, odd+" 40")
	p.click(".tabs button", "Chart")
	check(".bars", odd)
	p.run("SELECT " + literal + " AS label, now(), 1")
	check(".u-legend", odd)
	p.run("SELECT " + literal + "::int")
	check(".messages", "<img src=x")
	p.visit("Dataflows")
	p.click("aside .item", "v"+odd)
	check(".box", "s"+odd)
	p.visit("Sources")
	p.click("a", "s"+odd)
	check(".card", "Readers of s"+odd)
	p.click("td.number a", "1")
	check(".card", "The latest of s"+odd)
	check("td.mono", odd)
	p.visit("Models")
	check(".card", "m"+odd, "c"+odd+" = "+odd, "Prediction 4")
	p.click("aside .item", "network")
	check(".layer", "c"+odd+" = "+odd)
}

func TestLoginWithARole(t *testing.T) {
	s := newSite(t, server.Config{Password: "first"})
	s.sql(`CREATE TABLE t (n int); CREATE ROLE ann LOGIN PASSWORD 'second'; ALTER ROLE ann SET sql_dialect = 'mysql';
		CREATE MATERIALIZED VIEW shared AS SELECT count(*) FROM t; CREATE MATERIALIZED VIEW kept AS SELECT max(n) FROM t; GRANT SELECT ON shared TO ann`)
	p := s.open("dataflows")
	p.fill("[name=user]", "ann")
	p.fill("[name=password]", "first")
	p.click(".login button", "")
	p.see(".login", "password authentication failed")
	p.fill("[name=password]", "second")
	p.click(".login button", "")
	p.holds(`find("aside .item").map((item) => item.title).join() === "shared"`)
	for _, title := range []string{"Dead letters", "Decisions"} {
		p.visit(title)
		p.see(".empty", "may not read "+strings.ToLower(title))
	}
	p.visit("SQL")
	p.run("SELECT * FROM `kept`")
	p.see(".messages", "42501")
	if stored := p.evaluate("JSON.stringify([localStorage, sessionStorage, document.cookie, location.href])"); strings.Contains(stored, "second") {
		t.Errorf("the password is stored: %s", stored)
	}

	// The pages outlive the server.
	p.visit("Dataflows")
	s.check(s.Close())
	p.see("#trouble", "cannot be reached")
	s.start()
	s.sql("GRANT SELECT ON kept TO ann")
	p.see("aside", "kept")
	p.holds(`document.querySelector("#trouble").hidden`)
}
