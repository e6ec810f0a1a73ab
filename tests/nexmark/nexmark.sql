-- The Nexmark queries. A section starts with "-- name: NAME". After the name,
-- "windowed" has the query also run with EMIT ON WINDOW CLOSE, and "postgres"
-- marks the spelling for PostgreSQL of a query that it cannot read.
-- Where Nexmark leaves ties open, an ORDER BY here settles them.

-- name: sources
CREATE SOURCE person (
  id bigint, name text, email_address text, credit_card text, city text, state text, date_time timestamp, extra text,
  WATERMARK FOR date_time AS date_time - INTERVAL '4 seconds'
) WITH (connector = 'file', path = 'person', format = 'json');
CREATE SOURCE auction (
  id bigint, item_name text, description text, initial_bid bigint, reserve bigint,
  date_time timestamp, expires timestamp, seller bigint, category bigint, extra text,
  WATERMARK FOR date_time AS date_time - INTERVAL '4 seconds'
) WITH (connector = 'file', path = 'auction', format = 'json');
CREATE SOURCE bid (
  auction bigint, bidder bigint, price bigint, channel text, url text, date_time timestamp, extra text,
  WATERMARK FOR date_time AS date_time - INTERVAL '4 seconds'
) WITH (connector = 'file', path = 'bid', format = 'json');

-- name: side_input
CREATE TABLE side_input (key bigint PRIMARY KEY, value text);
INSERT INTO side_input SELECT n, 'entry ' || n FROM generate_series(1000, 1150, 2) AS n;

-- name: q0
-- Every bid.
SELECT auction, bidder, price, date_time, extra FROM bid;

-- name: q1
-- Prices in another currency.
SELECT auction, bidder, price * 0.908 AS price, date_time, extra FROM bid;

-- name: q2
-- The bids on a few auctions.
SELECT auction, price FROM bid WHERE auction % 123 = 0;

-- name: q3
-- Who sells in one category, in three states.
SELECT p.name, p.city, p.state, a.id
FROM person p JOIN auction a ON a.seller = p.id
WHERE p.state IN ('OR', 'ID', 'CA') AND a.category = 10;

-- name: q4
-- The mean winning price of each category.
WITH won AS (
  SELECT a.category, max(b.price) AS price
  FROM auction a JOIN bid b ON b.auction = a.id AND b.date_time BETWEEN a.date_time AND a.expires
  GROUP BY a.id, a.category)
SELECT category, avg(price) AS price FROM won GROUP BY category;

-- name: q5 windowed
-- The auctions with the most bids in each sliding window.
WITH counts AS (
  SELECT window_start, window_end, auction, count(*) AS n
  FROM hop(bid, date_time, INTERVAL '2 seconds', INTERVAL '10 seconds')
  GROUP BY window_start, window_end, auction),
best AS (
  SELECT window_start, window_end, max(n) AS n FROM counts GROUP BY window_start, window_end)
SELECT c.auction, c.n
FROM counts c JOIN best b ON c.window_start = b.window_start AND c.window_end = b.window_end AND c.n >= b.n;

-- name: q6
-- Each seller's moving mean of winning prices.
WITH won AS (
  SELECT DISTINCT ON (a.id) a.id, a.seller, b.price, b.date_time
  FROM auction a JOIN bid b ON b.auction = a.id AND b.date_time BETWEEN a.date_time AND a.expires
  ORDER BY a.id, b.price DESC, b.date_time)
SELECT seller, avg(price) OVER (PARTITION BY seller ORDER BY date_time, id ROWS 10 PRECEDING) AS price
FROM won;

-- name: q7 windowed
-- The highest bids of each window.
WITH best AS (
  SELECT window_end, max(price) AS price
  FROM tumble(bid, date_time, INTERVAL '10 seconds')
  GROUP BY window_start, window_end)
SELECT b.auction, b.price, b.bidder, b.date_time, b.extra
FROM bid b JOIN best m ON b.price = m.price
WHERE b.date_time BETWEEN m.window_end - INTERVAL '10 seconds' AND m.window_end;

-- name: q8 windowed
-- People who sell in the window in which they joined.
WITH joined AS (
  SELECT window_start, window_end, id, name
  FROM tumble(person, date_time, INTERVAL '10 seconds')
  GROUP BY window_start, window_end, id, name),
sold AS (
  SELECT window_start, window_end, seller
  FROM tumble(auction, date_time, INTERVAL '10 seconds')
  GROUP BY window_start, window_end, seller)
SELECT j.id, j.name, j.window_start
FROM joined j JOIN sold s ON s.seller = j.id AND s.window_start = j.window_start AND s.window_end = j.window_end;

-- name: q9
-- Each auction with its winning bid.
WITH ranked AS (
  SELECT a.*, b.auction, b.bidder, b.price, b.date_time AS bid_time, b.extra AS bid_extra,
    row_number() OVER (PARTITION BY a.id ORDER BY b.price DESC, b.date_time) AS place
  FROM auction a JOIN bid b ON b.auction = a.id AND b.date_time BETWEEN a.date_time AND a.expires)
SELECT id, item_name, description, initial_bid, reserve, date_time, expires, seller, category, extra,
  auction, bidder, price, bid_time, bid_extra
FROM ranked WHERE place = 1;

-- name: q10
-- Every bid with its day and minute. It also runs as a file sink, whose files are
-- not divided by those two columns as Flink's are.
SELECT auction, bidder, price, date_time, extra, to_char(date_time, 'YYYY-MM-DD') AS dt, to_char(date_time, 'HH24:MI') AS hm
FROM bid;

-- name: q11 windowed
-- The bids in each of a bidder's sessions.
SELECT bidder, count(*) AS bids, window_start, window_end
FROM session(bid, date_time, INTERVAL '10 seconds', partition_by => bidder)
GROUP BY bidder, window_start, window_end;

-- name: q11 postgres
WITH marked AS (
  SELECT bidder, date_time,
    date_time - lag(date_time) OVER (PARTITION BY bidder ORDER BY date_time) > INTERVAL '10 seconds' AS after_gap
  FROM bid),
numbered AS (
  SELECT bidder, date_time, count(*) FILTER (WHERE after_gap) OVER (PARTITION BY bidder ORDER BY date_time) AS visit
  FROM marked)
SELECT bidder, count(*), min(date_time), max(date_time) + INTERVAL '10 seconds' FROM numbered GROUP BY bidder, visit;

-- name: q12
-- Each bidder's bids in windows of processing time. A view cannot read the clock,
-- so the bids pass through a table whose default stamps them as they arrive.
CREATE TABLE arrival (bidder bigint, arrived timestamptz DEFAULT now());
CREATE MATERIALIZED VIEW q12 AS
  SELECT bidder, count(*) AS bids, window_start, window_end
  FROM tumble(arrival, arrived, INTERVAL '10 seconds')
  GROUP BY bidder, window_start, window_end;
INSERT INTO arrival (bidder) SELECT bidder FROM bid WHERE auction % 2 = 0;
INSERT INTO arrival (bidder) SELECT bidder FROM bid WHERE auction % 2 = 1;

-- name: q13
-- Bids with a value looked up in a table.
SELECT b.auction, b.bidder, b.price, b.date_time, s.value
FROM bid b JOIN side_input s ON s.key = b.auction % 10000;

-- name: q14
-- Large bids by time of day. Nexmark counts the letter c with a function of its own.
SELECT auction, bidder, price * 0.908 AS price,
  CASE
    WHEN extract(hour FROM date_time) BETWEEN 8 AND 18 THEN 'dayTime'
    WHEN extract(hour FROM date_time) NOT BETWEEN 7 AND 19 THEN 'nightTime'
    ELSE 'otherTime'
  END AS time_of_day,
  date_time, extra, length(extra) - length(replace(extra, 'c', '')) AS c_count
FROM bid
WHERE price * 0.908 > 1000000 AND price * 0.908 < 50000000;

-- name: q15
-- Each day's bids, bidders and auctions, in three bands of price.
SELECT to_char(date_time, 'YYYY-MM-DD') AS day,
  count(*) AS bids,
  count(*) FILTER (WHERE price < 10000) AS low_bids,
  count(*) FILTER (WHERE price BETWEEN 10000 AND 999999) AS middle_bids,
  count(*) FILTER (WHERE price > 999999) AS high_bids,
  count(DISTINCT bidder) AS bidders,
  count(DISTINCT bidder) FILTER (WHERE price < 10000) AS low_bidders,
  count(DISTINCT bidder) FILTER (WHERE price BETWEEN 10000 AND 999999) AS middle_bidders,
  count(DISTINCT bidder) FILTER (WHERE price > 999999) AS high_bidders,
  count(DISTINCT auction) AS auctions,
  count(DISTINCT auction) FILTER (WHERE price < 10000) AS low_auctions,
  count(DISTINCT auction) FILTER (WHERE price BETWEEN 10000 AND 999999) AS middle_auctions,
  count(DISTINCT auction) FILTER (WHERE price > 999999) AS high_auctions
FROM bid GROUP BY day;

-- name: q16
-- The same for each channel, with its latest minute.
SELECT channel, to_char(date_time, 'YYYY-MM-DD') AS day, max(to_char(date_time, 'HH24:MI')) AS minute,
  count(*) AS bids,
  count(*) FILTER (WHERE price < 10000) AS low_bids,
  count(*) FILTER (WHERE price BETWEEN 10000 AND 999999) AS middle_bids,
  count(*) FILTER (WHERE price > 999999) AS high_bids,
  count(DISTINCT bidder) AS bidders,
  count(DISTINCT bidder) FILTER (WHERE price < 10000) AS low_bidders,
  count(DISTINCT bidder) FILTER (WHERE price BETWEEN 10000 AND 999999) AS middle_bidders,
  count(DISTINCT bidder) FILTER (WHERE price > 999999) AS high_bidders,
  count(DISTINCT auction) AS auctions,
  count(DISTINCT auction) FILTER (WHERE price < 10000) AS low_auctions,
  count(DISTINCT auction) FILTER (WHERE price BETWEEN 10000 AND 999999) AS middle_auctions,
  count(DISTINCT auction) FILTER (WHERE price > 999999) AS high_auctions
FROM bid GROUP BY channel, day;

-- name: q17
-- Each auction's bids and prices, day by day.
SELECT auction, to_char(date_time, 'YYYY-MM-DD') AS day,
  count(*) AS bids,
  count(*) FILTER (WHERE price < 10000) AS low_bids,
  count(*) FILTER (WHERE price BETWEEN 10000 AND 999999) AS middle_bids,
  count(*) FILTER (WHERE price > 999999) AS high_bids,
  min(price), max(price), avg(price), sum(price)
FROM bid GROUP BY auction, day;

-- name: q18
-- Each bidder's last bid on each auction.
WITH ranked AS (
  SELECT *, row_number() OVER (PARTITION BY auction, bidder ORDER BY date_time DESC) AS place FROM bid)
SELECT auction, bidder, price, channel, url, date_time, extra FROM ranked WHERE place = 1;

-- name: q19
-- The ten highest bids on each auction.
WITH ranked AS (
  SELECT *, row_number() OVER (PARTITION BY auction ORDER BY price DESC, date_time) AS place FROM bid)
SELECT * FROM ranked WHERE place <= 10;

-- name: q20
-- The bids of one category, with their auctions.
SELECT b.*, a.item_name, a.description, a.initial_bid, a.reserve, a.date_time AS opened, a.expires,
  a.seller, a.category, a.extra AS auction_extra
FROM auction a JOIN bid b ON b.auction = a.id
WHERE a.category = 10;

-- name: q21
-- Bids whose channel has a number, which is well known or else in the URL.
WITH numbered AS (
  SELECT auction, bidder, price, channel,
    CASE lower(channel) WHEN 'apple' THEN '0' WHEN 'google' THEN '1' WHEN 'facebook' THEN '2' WHEN 'baidu' THEN '3'
      ELSE (regexp_match(url, '(&|^)channel_id=([^&]*)'))[2]
    END AS channel_id
  FROM bid)
SELECT * FROM numbered WHERE channel_id IS NOT NULL;

-- name: q22
-- The folders in each bid's URL.
SELECT auction, bidder, price, channel,
  split_part(url, '/', 4) AS dir1, split_part(url, '/', 5) AS dir2, split_part(url, '/', 6) AS dir3
FROM bid;
