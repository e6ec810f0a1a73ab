package streaming

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"github.com/headwater-sql/headwater/tests/sqltest"
)

const (
	accounts, transferCount = 10, 600
	// fewestStates is how many the pace makes each reader see.
	fewestStates = transferCount / lead
	// patience turns a hang into a failure.
	patience = time.Minute
)

var bankViews = []string{
	"CREATE MATERIALIZED VIEW credits AS SELECT payee AS account, sum(amount) AS amount, count(*) AS n FROM transfers GROUP BY payee",
	"CREATE MATERIALIZED VIEW debits AS SELECT payer AS account, sum(amount) AS amount, count(*) AS n FROM transfers GROUP BY payer",
	`CREATE MATERIALIZED VIEW balances AS
		SELECT account, coalesce(c.amount, 0) - coalesce(d.amount, 0) AS balance, coalesce(d.n, 0) AS payments
		FROM credits c FULL JOIN debits d USING (account)`,
	// The count of transfers tells one state from the next.
	"CREATE MATERIALIZED VIEW total AS SELECT coalesce(sum(balance), 0) AS total, coalesce(sum(payments), 0) AS transfers FROM balances",
}

// readings are ways to find the total. In all the rows that one gives, the first
// column must sum to 0, and the second sums to the number of transfers so far.
var readings = [][]string{
	{"SELECT * FROM total"},
	{"SELECT balance, payments FROM balances"},
	{"SELECT coalesce((SELECT sum(amount) FROM credits), 0) - coalesce((SELECT sum(amount) FROM debits), 0), transfers FROM total"},
	{"BEGIN", "SELECT amount, n FROM credits", "SELECT -amount, 0 FROM debits", "COMMIT"},
}

type transfer struct{ payer, payee, amount int }

// someTransfers returns transfers in which the first account is never paid and the
// last never pays, so that each side of the full join keeps a row without a match.
func someTransfers() []transfer {
	random := rand.New(rand.NewPCG(3, 4))
	transfers := make([]transfer, transferCount)
	for i := range transfers {
		transfers[i] = transfer{payer: random.IntN(accounts - 1), payee: 1 + random.IntN(accounts-1), amount: 1 + random.IntN(1000)}
	}
	return transfers
}

func TestTransfersFromWriters(t *testing.T) {
	const writers = 3
	b := newBank(t)
	b.Run("CREATE TABLE transfers (id int PRIMARY KEY, payer int, payee int, amount int)")
	var tasks []task
	for first := range writers {
		conn := connect(t, b.URL())
		tasks = append(tasks, func(ctx context.Context) error {
			for id := first; id < transferCount; id += writers {
				if err := b.pace.admit(ctx, 1); err != nil {
					return err
				}
				for _, sql := range b.transfers[id].statements(id) {
					if err := conn.Exec(ctx, sql).Close(); err != nil {
						return fmt.Errorf("%s: %w", sql, err)
					}
				}
			}
			return nil
		})
	}
	b.watch(t, tasks...)
}

// statements returns the transactions that leave a transfer in the table. Some
// get it wrong at first, so that the views have rows to take back.
func (tr transfer) statements(id int) []string {
	insert := func(payee, amount int) string {
		return fmt.Sprintf("INSERT INTO transfers VALUES (%d, %d, %d, %d)", id, tr.payer, payee, amount)
	}
	switch id % 10 {
	case 0:
		return []string{insert(0, tr.amount), fmt.Sprintf("UPDATE transfers SET payee = %d WHERE id = %d", tr.payee, id)}
	case 1:
		return []string{insert(tr.payee, 5000), fmt.Sprintf("DELETE FROM transfers WHERE id = %d; %s", id, insert(tr.payee, tr.amount))}
	}
	return []string{insert(tr.payee, tr.amount)}
}

func TestTransfersFromFiles(t *testing.T) {
	b := newBank(t)
	var lines []string
	for _, tr := range b.transfers {
		lines = append(lines, fmt.Sprintf(`{"payer": %d, "payee": %d, "amount": %d}`, tr.payer, tr.payee, tr.amount))
	}
	writeInTwo(b.Cluster, "transfers", lines)
	filePace.Store(b.pace)
	b.Run("CREATE SOURCE transfers (payer int, payee int, amount int) WITH (connector = 'paced_file', path = 'transfers')")
	b.watch(t)
}

// bank is a server, and the transfers that are to stream through it.
type bank struct {
	*sqltest.Cluster
	transfers []transfer
	pace      *pace
}

type task func(context.Context) error

func newBank(t *testing.T) bank {
	t.Helper()
	return bank{sqltest.Start(t, sqltest.Config{Workers: 3, BatchRows: 2}), someTransfers(), newPace(len(readings))}
}

// watch makes the views, and checks every state that readers and subscribers see
// until all the transfers are in.
func (b bank) watch(t *testing.T, writers ...task) {
	t.Helper()
	b.Run(bankViews...)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	observe := func(sql string, run func(seen states) error) {
		group.Go(func() error {
			seen := states{}
			if err := run(seen); err != nil {
				return fmt.Errorf("%s: after %d states: %w", sql, len(seen), err)
			}
			if len(seen) < fewestStates {
				return fmt.Errorf("%s: saw %d states, want at least %d", sql, len(seen), fewestStates)
			}
			t.Logf("%d states for %s", len(seen), sql)
			return nil
		})
	}
	for view, final := range map[string]bag{"total": {{0, transferCount}: 1}, "balances": b.finalBalances()} {
		sql := "SUBSCRIBE TO " + view
		// Once the rows are described, the subscription has its first epoch.
		changes := connect(t, b.URL()).Exec(ctx, sql)
		if !changes.NextResult() {
			t.Errorf("%s: %v", sql, changes.Close())
			continue
		}
		observe(sql, func(seen states) error { return follow(changes.ResultReader(), final, seen) })
	}
	for reader, statements := range readings {
		conn := connect(t, b.URL())
		observe(strings.Join(statements, "; "), func(seen states) error { return b.poll(ctx, conn, reader, seen) })
	}
	for _, write := range writers {
		group.Go(func() error { return write(ctx) })
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
}

func (b bank) finalBalances() bag {
	var rows [accounts]figures
	for _, tr := range b.transfers {
		rows[tr.payee].money += tr.amount
		rows[tr.payer].money -= tr.amount
		rows[tr.payer].transfers++
	}
	final := bag{}
	for _, row := range rows {
		final[row]++
	}
	return final
}

// poll repeats a reading until it shows all the transfers.
func (b bank) poll(ctx context.Context, conn *pgconn.PgConn, reader int, seen states) error {
	for latest := 0; latest < transferCount; {
		rows := bag{}
		for _, sql := range readings[reader] {
			result := conn.ExecParams(ctx, sql, nil, nil, nil, nil).Read()
			if result.Err != nil {
				return result.Err
			}
			for _, row := range result.Rows {
				if err := rows.add(row, 1); err != nil {
					return err
				}
			}
		}
		transfers, err := seen.check(rows)
		if err != nil {
			return err
		}
		if transfers < latest {
			return fmt.Errorf("saw %d transfers after %d", transfers, latest)
		}
		latest = transfers
		b.pace.report(reader, latest)
	}
	return nil
}

// follow applies a subscription's changes, and checks the state after each epoch,
// until it has the final rows.
func follow(changes *pgconn.ResultReader, final bag, seen states) error {
	rows, epoch := bag{}, ""
	for changes.NextRow() {
		change := changes.Values()
		if next := string(change[0]); next != epoch {
			if _, err := seen.check(rows); err != nil {
				return fmt.Errorf("epoch %s: %w", epoch, err)
			}
			epoch = next
		}
		copies, err := strconv.Atoi(string(change[1]))
		if err != nil {
			return err
		}
		if err := rows.add(change[len(change)-2:], copies); err != nil {
			return err
		}
		if maps.Equal(rows, final) {
			return nil
		}
	}
	_, err := changes.Close()
	return fmt.Errorf("ended with %v, want %v: %w", rows, final, err)
}

// figures are the two columns of a reading.
type figures struct{ money, transfers int }

// bag counts the copies of each row.
type bag map[figures]int

func (b bag) add(row [][]byte, copies int) error {
	var f figures
	if _, err := fmt.Sscan(string(row[0])+" "+string(row[1]), &f.money, &f.transfers); err != nil {
		return fmt.Errorf("row %q: %w", row, err)
	}
	if b[f] += copies; b[f] == 0 {
		delete(b, f)
	}
	return nil
}

// states are those that an observer has seen, each known by its number of transfers.
type states map[int]bool

// check notes a state, and fails unless its total is 0.
func (s states) check(rows bag) (transfers int, err error) {
	total := 0
	for row, copies := range rows {
		if copies < 0 {
			return 0, fmt.Errorf("%v was removed but never added", row)
		}
		total, transfers = total+copies*row.money, transfers+copies*row.transfers
	}
	if total != 0 {
		return 0, fmt.Errorf("the total is %d in %v", total, rows)
	}
	s[transfers] = true
	return transfers, nil
}
