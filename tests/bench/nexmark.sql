-- Nexmark queries in Headwater's SQL. A section starts with "-- name: NAME".
-- Flink emits a window's aggregate once, when the window closes, and so do these.

-- name: setup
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

-- name: q0
SELECT auction, bidder, price, date_time, extra FROM bid;

-- name: q2
SELECT auction, price FROM bid WHERE auction % 123 = 0;

-- name: q5
WITH counts AS (
  SELECT window_start, window_end, auction, count(*) AS n
  FROM hop(bid, date_time, INTERVAL '2 seconds', INTERVAL '10 seconds')
  GROUP BY window_start, window_end, auction),
best AS (
  SELECT window_start, window_end, max(n) AS n FROM counts GROUP BY window_start, window_end)
SELECT c.auction, c.n
FROM counts c JOIN best b ON c.window_start = b.window_start AND c.window_end = b.window_end AND c.n >= b.n
EMIT ON WINDOW CLOSE;

-- name: q7
WITH best AS (
  SELECT window_end, max(price) AS price
  FROM tumble(bid, date_time, INTERVAL '10 seconds')
  GROUP BY window_start, window_end)
SELECT b.auction, b.price, b.bidder, b.date_time, b.extra
FROM bid b JOIN best m ON b.price = m.price
WHERE b.date_time >= m.window_end - INTERVAL '10 seconds' AND b.date_time <= m.window_end
EMIT ON WINDOW CLOSE;

-- name: q8
WITH joined AS (
  SELECT window_start, window_end, id, name
  FROM tumble(person, date_time, INTERVAL '10 seconds')
  GROUP BY window_start, window_end, id, name),
sold AS (
  SELECT window_start, window_end, seller
  FROM tumble(auction, date_time, INTERVAL '10 seconds')
  GROUP BY window_start, window_end, seller)
SELECT j.id, j.name, j.window_start
FROM joined j JOIN sold s ON s.seller = j.id AND s.window_start = j.window_start AND s.window_end = j.window_end
EMIT ON WINDOW CLOSE;
