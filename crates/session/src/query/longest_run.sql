CREATE MACRO longest_run(hit) AS
list_max([len(run) FOR run IN split(string_agg(if(hit, 'x', ' '), ''), ' ')]);
