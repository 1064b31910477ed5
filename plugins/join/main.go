// Join writes the user's name and the amount of each order. It reads two named
// CSV inputs: users, with the columns id and name, and orders, with user and amount.
package main

import "github.com/mrctl/mrctl/plugins/mr"

// row is a user's name or an order's amount.
type row struct {
	isOrder bool
	text    []byte
}

var job = mr.Job[row]{
	Map: func(t *mr.Task[row], _ []byte) error {
		if t.Input() == "users" {
			t.Emit(t.Field("id"), row{text: t.Field("name")})
		} else {
			t.Emit(t.Field("user"), row{isOrder: true, text: t.Field("amount")})
		}
		return nil
	},
	// The user comes before the orders, so no order has to wait in memory.
	Order: func(dst []byte, r row) []byte {
		if r.isOrder {
			return append(dst, 1)
		}
		return dst
	},
	Reduce: func(t *mr.Task[row], _ []byte, rows *mr.Values[row]) error {
		var name []byte
		known := false
		for r := range rows.All() {
			switch {
			case !r.isOrder:
				name, known = r.text, true
			case known:
				t.Write(name, r.text)
			default:
				t.Count("orders without a user", 1)
			}
		}
		return nil
	},
}

func main() { mr.Serve(job) }
