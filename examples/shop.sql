-- A small shop, for `make demo` and the manual. Run it with: sqlite3 shop.db < examples/shop.sql

create table customers (
    id integer primary key,
    name varchar(40) not null,
    city varchar(40),
    joined date
);

create table orders (
    id integer primary key,
    customer_id integer not null references customers,
    total decimal(10, 2),
    paid boolean,
    placed datetime
);

with recursive counter (n) as (select 1 union all select n + 1 from counter where n < 200)
insert into customers
select n,
       'Customer ' || n,
       case n % 5 when 0 then 'Malmö' when 1 then '上海' when 2 then 'Lagos' when 3 then '서울' end,
       date('2023-01-01', (n * 37 % 365) || ' days')
from counter;

with recursive counter (n) as (select 1 union all select n + 1 from counter where n < 5000)
insert into orders
select n,
       1 + n * 7919 % 200,
       (500 + n * 104729 % 40000) / 100.0,
       n % 9 > 0,
       datetime('2024-01-01', (n * 6151) || ' seconds')
from counter;
