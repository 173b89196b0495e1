/* status_file.h: the file in which a `quern run` shows what changes too often for the store. It
 * counts for as long as its maker holds its lock, so it also says whose jobs are still running. */
#pragma once

#include "base/json.h"
#include "task/folder.h"

typedef struct QnBoard QnBoard;

/* Also removes those of runs that were killed. */
QnBoard *qn_board_new(const QnFolder *folder, GError **error);
void qn_board_free(QnBoard *board); /* Removes it. */

const char *qn_board_name(const QnBoard *board);

/* Written in place and never synced, which spares the disk and works when it is full. `reasons` is
 * JSON text, which may be long and seldom changes. */
void qn_board_write(QnBoard *board, const json_t *state, GBytes *reasons);

gboolean qn_board_is_live(const QnFolder *folder, const char *name);

/* By name, the state of each live board, with its "reasons". */
json_t *qn_boards_read(const QnFolder *folder);
