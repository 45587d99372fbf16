-- Sales, with four dimensions and a fifth that is reached through the stores. Each key is spread evenly.
CREATE TABLE customers AS SELECT range::INT AS id, 'segment ' || hash(range, 1) % 5 AS segment FROM range(100000);
CREATE TABLE products AS SELECT range::INT AS id, 'category ' || hash(range, 2) % 10 AS category FROM range(20000);
CREATE TABLE days AS SELECT range::INT AS id, (range // 31)::INT AS month_number FROM range(365);
CREATE TABLE stores AS SELECT range::INT AS id, 'size ' || hash(range, 3) % 3 AS store_size, (hash(range, 4) % 50)::INT AS city_id FROM range(500);
CREATE TABLE cities AS SELECT range::INT AS id, 'region ' || range % 5 AS region FROM range(50);

CREATE VIEW sales AS
SELECT 1700000000000 + range AS ts,
       (hash(range, 5) % 100000)::INT AS customer,
       (hash(range, 6) % 20000)::INT AS product,
       (hash(range, 7) % 365)::INT AS sale_day,
       (hash(range, 8) % 500)::INT AS store,
       (1 + hash(range, 9) % 10)::INT AS units,
       (100 + hash(range, 10) % 9900)::INT AS cents
FROM range(getvariable('n_rows'));
