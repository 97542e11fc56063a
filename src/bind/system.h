/* What the Lua side of plots, tables and the prompt needs from the operating system.
 *
 * Each function sets fields of the table on top of the stack.
 */
#pragma once

#include <lua.h>

/* write_file, make_scratch_folder and list_folder, and everything below. */
void lg_bind_open_system(lua_State *L);

/* format_number, format_rows, pack_rows and extent. */
void lg_bind_open_system_numbers(lua_State *L);

/* execute. */
void lg_bind_open_system_process(lua_State *L);

/* isatty, catch_interrupts, open_editor, edit_line and remember_line. */
void lg_bind_open_system_terminal(lua_State *L);
