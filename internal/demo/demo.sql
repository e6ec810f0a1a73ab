-- Each gateway reads its own machines' sensors.
CREATE SOURCE readings (
  ts timestamptz, site text, sensor text, temperature float8, vibration float8, power float8,
  WATERMARK FOR ts AS ts - INTERVAL '100 milliseconds'
) WITH (connector = 'generator', kind = 'sensors', rate = 2000, nodes = 'role=gateway');

CREATE TABLE sites (site text PRIMARY KEY, city text);

INSERT INTO sites VALUES ('gateway-1', 'Bremen'), ('gateway-2', 'Porto'), ('gateway-3', 'Tartu');

-- A window and an aggregate. The gateways do most of this, and send partial sums.
CREATE MATERIALIZED VIEW machines AS
  SELECT window_end, site, sensor, count(*) AS readings,
         avg(temperature) AS temperature, avg(vibration) AS vibration, avg(power) AS power
  FROM tumble(readings, ts, INTERVAL '2 seconds')
  GROUP BY window_end, site, sensor
  EMIT ON WINDOW CLOSE;

-- A model that learns for as long as rows arrive.
CREATE MODEL power AS
  SELECT train('linear_regression', temperature, vibration, label => power) FROM machines;

-- A join, and predictions made before the model has seen the row.
CREATE MATERIALIZED VIEW cities AS
  SELECT window_end, city, sum(readings) AS readings, round(avg(temperature)::numeric, 1) AS temperature,
         round(avg(power)::numeric, 2) AS power,
         round(avg(predict('power', temperature, vibration))::numeric, 2) AS predicted
  FROM machines JOIN sites USING (site)
  GROUP BY window_end, city
  EMIT ON WINDOW CLOSE;

-- For comparison: the first view again, with every reading sent to the server.
CREATE SINK in_the_cloud WITH (connector = 'blackhole', placement = 'cloud') AS
  SELECT window_end, site, sensor, count(*), avg(temperature) AS t, avg(vibration) AS v, avg(power) AS p
  FROM tumble(readings, ts, INTERVAL '2 seconds')
  GROUP BY window_end, site, sensor;
