// Package sheet reads a cabling plan that is a table with a row for each cable: CSV or XLSX, UFM's NDT, or the
// cable list of "softib design". It imports plan, compare, textfile and excelize.
package sheet
