/* A panic aborts, so only a backtrace would use these tables, and a stripped binary has no names to
   put in one. They are a twelfth of its size. -C force-unwind-tables=no does not remove them. */
SECTIONS { /DISCARD/ : { *(.eh_frame) } } INSERT AFTER .text;
