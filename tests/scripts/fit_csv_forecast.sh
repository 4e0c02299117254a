#!/bin/bash
# fit_csv on series: the holdout from the end, and --horizon. The argument is the build folder.
# shellcheck source=tests/support/fit_csv_checks.sh
source "$(dirname "$0")/../support/fit_csv_checks.sh"

quick=(--effort 0.1)

# Six years of months, with a slope of 0.1, a season of amplitude 5, and a noise of 0.2.
table month,sales 72 'print sprintf("%d-%02d", 2018 + i / 12, i % 12 + 1), i / 10 + 5 * sin(6.283185 * i / 12) + 0.2 * e' >months.csv
run 0 months.csv --model auto --horizon 1y --json --plot months.svg --save months.npz
has out '"time_input": "month", "horizon": 12'
has out '"holdout": "end", "scored_on": "held out", "test_rows": 7'
has out '"final_rows": 72'
lacks out low_coverage
between "$(member rmse)" 0 0.6
# A year earlier, the series was lower by 1.2.
has out '"name": "seasonal naive", "season": 12'
near "$(inside baseline rmse)" 1.2 0.3
equal "$(head -n 1 months.forecast.csv)" month,mean,epistemic,aleatoric,lower,upper
equal "$(cell months.forecast.csv 1 month) $(cell months.forecast.csv 12 month)" '2024-01 2024-12'
near "$(cell months.forecast.csv 4 mean)" 12.5 0.6
near "$(cell months.forecast.csv 10 mean)" 3.1 0.6
has months.svg forecast
has months.svg 'Part: season of 36'
run 0 --load months.npz --horizon 12
same out months.forecast.csv

# The level jumps by a hundred deviations of the noise just where the held-out rows begin.
table t,y 100 'print i, (i >= 90) * 100 + e' >jump.csv
run 0 jump.csv --model series --json
has out '"low_coverage"'
has err 'intervals hold only 0% of these rows'

# On the line y = t, the naive forecast of the last 4 of 40 rows errs by 1, 2, 3 and 4.
table t,y 40 'print i, i' >line.csv
run 0 line.csv --model series --horizon 3 --output line.out --json --plot line.svg
has out '"name": "naive"'
near "$(inside baseline rmse)" 2.738613 1e-6
equal "$(cell line.out 3 t)" 42
near "$(cell line.out 1 mean)" 40 0.1
has line.svg 'Part: matern12'
# The order of the rows does not matter.
{ head -n 1 line.csv && tail -n +2 line.csv | sort; } >shuffled.csv
run 0 shuffled.csv --model series --json
near "$(inside baseline rmse)" 2.738613 1e-6
# A forecast is tested on the end under any model, and saving it does not change the model.
run 0 line.csv --model exact --horizon 1 --json
has out '"holdout": "end"'
run 0 line.csv --horizon 1 --save line.npz --json
has out '"automatic": true'
# Otherwise those models hold out at random, and so does a table whose grid is no time until it is called one.
run 0 line.csv --model exact --json
has out '"holdout": "random"'
table x,y 12 'print i, i' >grid.csv
run 0 grid.csv "${quick[@]}" --json
has out '"holdout": "random"'
run 0 grid.csv "${quick[@]}" --json --time x
has out '"holdout": "end"'

# Each shop has a forecast of its own. The second sells 10 more.
table day,shop,sales 56 'print sprintf("%d/1/2024", i / 2 + 1), (i % 2 ? "=b" : "a"), 10 * (i % 2) + 0.1 * e' >shops.csv
for model in auto exact; do
  run 0 shops.csv --model $model --horizon 5d --plot shops.svg
  has err 'for each of 2 series'
  equal "$(cell out 5 day) $(cell out 5 shop) $(cell out 6 shop)" "2/2/2024 '=b a"
  near "$(cell out 5 mean)" 10 0.3
  near "$(cell out 6 mean)" 0 0.3
  has shops.svg 'shop = a'
done

# Only the automatic model forecasts without the other inputs. An offer adds 2 on half the days, so its variance is 1.
table day,offer,sales 50 'print i, (a > 1.5), 2 * (a > 1.5) + 0.1 * e' >offers.csv
run 0 offers.csv "${quick[@]}" --horizon 1
has err 'takes the future of "offer" as unknown'
near "$(cell out 1 mean)" 1 0.6
between "$(cell out 1 epistemic)" 0.5 2
refused 1 'the future of "offer" is not known' offers.csv --model series --horizon 1

table a,b,y 20 'print a, b, e' >scatter.csv
refused 1 'name it with --time' scatter.csv --horizon 3
refused 1 '"y" is not an input' scatter.csv --time y
refused 1 '"shop" holds categories' shops.csv --time shop
refused 1 'give a number of steps' line.csv --horizon 3d
refused 1 'shorter than one step, which is 1 month' months.csv --horizon 1w
refused 1 'past the year 9999' months.csv --horizon 9000y
refused 2 '--horizon is "3m"' months.csv --horizon 3m
refused 2 'give one of them' months.csv --horizon 3 --predict months.csv
run 0 scatter.csv --steps 0 --save scatter.npz
refused 1 'does not say where its times end' --load scatter.npz --horizon 3

finish
